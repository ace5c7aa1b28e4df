"""Installs the programs that make up a node."""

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


@dataclass
class Tools:
    path: str
    unpacked: Path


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
    return Tools(path, unpacked)


def _apt(*arguments: str, folder: str | None = None) -> None:
    command = ["apt-get", "-qq", "--option", "DPkg::Lock::Timeout=120", *arguments]
    subprocess.run(command, cwd=folder, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}, check=True, timeout=300)
