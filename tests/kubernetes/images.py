"""Images made from this machine's programs, which needs no container engine or registry."""

import hashlib
import io
import json
import os
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path

from rig import binary

from .tools import Tools

PLANLOOP = "localhost/planloop"
TOOLCHAIN = "localhost/toolchain"
CODEX = "localhost/codex"
PAUSE = "localhost/pause"
TAG = "test"

SYSTEM = ["sh", "git", "cat", "dirname", "env", "head", "id", "ls", "mkdir", "sed", "sleep", "tail", "touch", "tr"]
# What the agent's Node.js may ask of an image, and even Debian's smallest has.
BASE_LIBRARIES = ["libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1", "libgcc_s.so.1", "libstdc++.so.6"]
GIT_CORE = Path("/usr/lib/git-core")


def write_all(folder: Path, tools: Tools) -> None:
    folder.mkdir()
    system = {f"usr/bin/{name}": Path(shutil.which(name, path="/usr/bin:/bin") or name) for name in SYSTEM}
    system["bin/sh"] = system["usr/bin/sh"]
    tini = {"usr/bin/tini": tools.unpacked / "usr/bin/tini"}
    _write(folder, PAUSE, _with_libraries(system | tini), ["tini", "--", "sleep", "infinity"])

    # Laid out as deploy/Dockerfile's.
    planloop = {
        "usr/local/bin/planloop": binary("planloop"),
        "usr/local/bin/planloop-runner": Path(os.environ["PLANLOOP_STATIC_RUNNER"]),
        "bin/bash": Path("/bin/bash"),
        "usr/lib/git-core/git": GIT_CORE / "git",
        "usr/lib/git-core/git-remote-http": GIT_CORE / "git-remote-http",
        "etc/ssl/certs/ca-certificates.crt": Path("/etc/ssl/certs/ca-certificates.crt"),
    }
    _write(folder, PLANLOOP, _with_libraries(system | tini | planloop), ["tini", "--", "planloop"])

    # A repository's own: no planloop, bash or certificates, and one tool that planloop's image lacks.
    _write(folder, TOOLCHAIN, _with_libraries(system | {"usr/bin/factor": Path("/usr/bin/factor")}), ["false"])

    # As deploy/agents/codex.Dockerfile's: the folder, and not even a shell.
    _write(folder, CODEX, {"opt/planloop-agent": tools.codex}, [])


def _with_libraries(files: Mapping[str, Path]) -> dict[str, Path]:
    everything = dict(files)
    for source in files.values():
        everything |= _libraries(source)
    libc = next(Path(path) for path in everything if path.endswith("/libc.so.6"))
    return everything | {str(path): "/" / path for path in map(libc.with_name, BASE_LIBRARIES)}


def _libraries(program: Path) -> dict[str, Path]:
    # This fails for a file that is not linked dynamically, which needs none.
    listing = subprocess.run(["ldd", program], env={"PATH": os.defpath}, capture_output=True, text=True, timeout=30)
    return {path: Path("/", path) for path in re.findall(r"/(\S+) \(0x", listing.stdout)}


def _write(folder: Path, name: str, files: Mapping[str, Path], entrypoint: list[str]) -> None:
    """Writes a one-layer archive, as `docker save` would. `files` maps paths in the image to their sources."""
    with tempfile.NamedTemporaryFile(dir=folder) as layer:
        with tarfile.open(layer.name, "w") as contents:
            for path, source in files.items():
                contents.add(source.resolve(), path)
        with open(layer.name, "rb") as written:
            digest = hashlib.file_digest(written, "sha256").hexdigest()
        config = {
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
            "os": "linux",
            "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], "Entrypoint": entrypoint},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
        }
        manifest = [{"Config": "config.json", "RepoTags": [f"{name}:{TAG}"], "Layers": ["layer.tar"]}]
        with tarfile.open(folder / f"{Path(name).name}.tar", "w") as archive:
            archive.add(layer.name, "layer.tar")
            for path, document in [("config.json", config), ("manifest.json", manifest)]:
                text, entry = json.dumps(document).encode(), tarfile.TarInfo(path)
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text))
