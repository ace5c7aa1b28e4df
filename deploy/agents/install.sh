#!/bin/sh
# Installs a coding agent from npm, under the agent's own licence, into a folder that holds all that it needs.
# Several agents can share one folder. It can be moved, but planloop looks only in the default one.
#
# usage: install.sh claude-code|codex|opencode [FOLDER]
#
# It needs Linux with glibc, npm, and Node.js 20 or later. For opencode it also needs ripgrep.
set -eu
# Runs have a user of their own.
umask 022

# The versions that planloop is tested with. Claude Code's comes with its adapter's.
: "${CLAUDE_ACP_VERSION:=0.49.0}"
: "${CODEX_ACP_VERSION:=2.13.0}"
: "${CODEX_VERSION:=0.172.0}"
: "${OPENCODE_VERSION:=1.19.5}"

agent=${1:-}
folder=${2:-/opt/planloop-agent}
own=$folder/lib/$agent

fail() {
    echo "$1" >&2
    exit 1
}

# No install script runs: the agents need none, and this may be root.
install_packages() {
    rm -rf "$own"
    mkdir -p "$own"
    npm install --prefix "$own" --ignore-scripts --save-exact --no-audit --no-fund --loglevel=error "$@"
}

# usage: add_command NAME WORDS
# The words may use $lib. The wrapper finds that without calling a program, since a run's image may have few.
add_command() {
    mkdir -p "$folder/bin"
    cat >"$folder/bin/$1" <<END
#!/bin/sh
lib=\${0%/*}/../lib
exec $2 "\$@"
END
    chmod 755 "$folder/bin/$1"
}

# Node stays out of bin/, where a project's commands would find it and pass, only to fail in the proof.
add_node() {
    node=$(node --print process.execPath)
    if ldd "$node" | grep -q libnode; then
        fail "$node needs its distribution's libraries. Put a build from nodejs.org first on PATH."
    fi
    install -D "$node" "$folder/lib/node"
}

# A distribution's ripgrep needs that distribution's libraries, so it takes them along, and their loader.
add_ripgrep() {
    program=$(command -v rg) || fail "Install ripgrep first. Without it, opencode would download it in every run."
    rm -rf "$folder/lib/ripgrep"
    install -D "$program" "$folder/lib/ripgrep/rg"

    start=
    for library in $(ldd "$program" 2>/dev/null | grep -o '/[^ ]*'); do
        install "$library" "$folder/lib/ripgrep"
        case ${library##*/} in
        ld-*) start="\"\$lib/ripgrep/${library##*/}\" --library-path \"\$lib/ripgrep\" " ;;
        esac
    done
    add_command rg "$start\"\$lib/ripgrep/rg\""
}

add_adapter() {
    add_command "$1" "\"\$lib/node\" \"\$lib/$agent/node_modules/.bin/$1\""
}

case $agent in
claude-code)
    add_node
    install_packages "@agentclientprotocol/claude-agent-acp@$CLAUDE_ACP_VERSION"
    # An npm that does not tell C libraries apart installs the build for musl too.
    rm -rf "$own"/node_modules/@anthropic-ai/*-musl
    add_adapter claude-agent-acp
    ;;
codex)
    add_node
    # The adapter would take a range of Codex's versions.
    install_packages "@agentclientprotocol/codex-acp@$CODEX_ACP_VERSION" "@openai/codex@$CODEX_VERSION"
    add_adapter codex-acp
    ;;
opencode)
    # Its main package would bring a build for each kind of processor. The baseline one needs no AVX2.
    case $(uname -m) in
    x86_64) build=opencode-linux-x64-baseline ;;
    aarch64) build=opencode-linux-arm64 ;;
    *) fail "opencode has no build for $(uname -m)." ;;
    esac
    add_ripgrep
    # The main package is here for its licence.
    install_packages --omit=optional "opencode-ai@$OPENCODE_VERSION" "$build@$OPENCODE_VERSION"
    add_command opencode "\"\$lib/opencode/node_modules/$build/bin/opencode\""
    ;;
*) fail "usage: $0 claude-code|codex|opencode [FOLDER]" ;;
esac

chmod -R a+rX "$folder/bin" "$folder/lib"
echo "Installed $agent in $folder"
