"""Installs the programs that make up a node, and the agent that runs on it."""

import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rig import conda_program, tools_dir

KUBERNETES = [f"kubernetes-{part}=1.34.3" for part in ("server", "client", "node")]
INSTALLED = {"ip": "iproute2", "nft": "nftables", "dnsmasq": "dnsmasq-base", "openssl": "openssl"}
# Installing containerd would start it as a service of the host.
UNPACKED = ["containerd", "runc", "containernetworking-plugins", "tini"]
AGENT_RECIPE = Path(__file__).resolve().parents[2] / "deploy/agents/install.sh"


@dataclass
class Tools:
    path: str
    unpacked: Path
    # What the image of deploy/agents/codex.Dockerfile has in /opt/planloop-agent.
    codex: Path


def install() -> Tools:
    conda = conda_program("kube-apiserver", *KUBERNETES, "etcd", "kubernetes-helm").parent
    unpacked = tools_dir() / "-".join(UNPACKED)
    folders = [conda, unpacked / "usr/bin", unpacked / "usr/sbin", os.environ["PATH"], "/usr/sbin", "/sbin"]
    path = os.pathsep.join(map(str, folders))
    missing = [package for program, package in INSTALLED.items() if not shutil.which(program, path=path)]
    if missing or not unpacked.exists():
        _apt("update")
    if missing:
        _apt("install", "--yes", "--no-install-recommends", *missing)
    if not unpacked.exists():
        with tempfile.TemporaryDirectory(dir=tools_dir()) as downloads:
            _apt("download", *UNPACKED, folder=downloads)
            for package in Path(downloads).glob("*.deb"):
                subprocess.run(["dpkg", "--extract", package, f"{downloads}/files"], check=True, timeout=120)
            Path(downloads, "files").rename(unpacked)
    return Tools(path, unpacked, _agent("codex"))


def _agent(kind: str) -> Path:
    """Follows the shipped recipe, unless an earlier run has followed the same."""
    folder, followed = tools_dir() / f"{kind}-image", tools_dir() / f"{kind}-image.sh"
    if not (folder.exists() and followed.exists() and followed.read_text() == AGENT_RECIPE.read_text()):
        followed.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        subprocess.run([AGENT_RECIPE, kind, folder], check=True, timeout=300)
        shutil.copy(AGENT_RECIPE, followed)
    return folder


def _apt(*arguments: str, folder: str | None = None) -> None:
    command = ["apt-get", "-qq", "--option", "DPkg::Lock::Timeout=120", *arguments]
    subprocess.run(command, cwd=folder, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}, check=True, timeout=300)
