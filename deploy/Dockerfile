# From the repository's root: docker build --file deploy/Dockerfile --tag planloop .

FROM node:22-bookworm-slim AS ui
WORKDIR /src/frontend
COPY frontend/package.json frontend/package-lock.json ./
RUN npm ci --include=dev
COPY frontend ./
RUN npm run build

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
COPY --from=ui /src/frontend/dist frontend/dist
ENV SQLX_OFFLINE=true PLANLOOP_UI_DIR=/src/frontend/dist
# The runner is copied into repositories' own images, whose C library is unknown, so it is linked statically.
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo build --locked --release --bin planloop \
    && cargo rustc --locked --release --bin planloop-runner --features runner -- -C target-feature=+crt-static \
    && install -D --target-directory /out target/release/planloop target/release/planloop-runner

FROM node:22-bookworm-slim AS agents
# Coding agents for local runs, each under its own licence, as in --build-arg AGENTS="claude-code codex opencode".
ARG AGENTS=""
# By default, those in install.sh.
ARG CLAUDE_ACP_VERSION CODEX_ACP_VERSION CODEX_VERSION OPENCODE_VERSION
COPY deploy/agents/install.sh /
RUN mkdir /opt/planloop-agent \
    && case "$AGENTS" in *opencode*) apt-get update && apt-get install --yes --no-install-recommends ripgrep ;; esac \
    && for agent in $AGENTS; do sh /install.sh "$agent" || exit; done

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bash bubblewrap ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 65532 planloop \
    && useradd --uid 65532 --gid 65532 --no-log-init --home-dir /home/planloop --create-home planloop \
    && install -d --owner 65532 --group 65532 --mode 700 /var/lib/planloop
COPY --from=agents /opt/planloop-agent /opt/planloop-agent
COPY --from=build /out/ /usr/local/bin/
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
WORKDIR /home/planloop
ENV PLANLOOP_DATA_DIR=/var/lib/planloop PLANLOOP_LISTEN=0.0.0.0:8080
EXPOSE 8080
# tini reaps the children that a killed git or a run leaves behind.
ENTRYPOINT ["tini", "--", "planloop"]
CMD ["up"]
