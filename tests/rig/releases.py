"""Other people's source code, as they released it.

Each registry's own client downloads it, with the caller's environment, which may name a mirror or a proxy.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .programs import tools_dir


@dataclass(frozen=True)
class Release:
    # Returns the archive, somewhere in the empty folder that it is given.
    download: Callable[["Release", Path], Path]
    name: str
    version: str
    sha256: str

    def files(self) -> dict[str, bytes]:
        """Downloads the release, unless an earlier run has."""
        archive = tools_dir() / f"{self.name}-{self.version}.tar.gz"
        if not self.is_in(archive):
            with tempfile.TemporaryDirectory(prefix="planloop-release-") as folder:
                shutil.copy(self.download(self, Path(folder)), archive)
        if not self.is_in(archive):
            raise ValueError(f"{archive} does not have the SHA-256 {self.sha256}")

        with tarfile.open(archive) as tar:
            contents = {member.name: tar.extractfile(member) for member in tar}
            return {name.partition("/")[2]: content.read() for name, content in contents.items() if content}

    def is_in(self, archive: Path) -> bool:
        return archive.exists() and hashlib.sha256(archive.read_bytes()).hexdigest() == self.sha256


def from_pypi(release: Release, folder: Path) -> Path:
    """pip runs the release's build backend, so it is given the hash to check first."""
    requirements = folder / "requirements.txt"
    requirements.write_text(f"{release.name}=={release.version} --hash=sha256:{release.sha256}\n")
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", release.name]
    subprocess.run([*pip, "--requirement", requirements], cwd=folder, check=True, timeout=300)
    return next(folder.glob("*.tar.gz"))


def from_npm(release: Release, folder: Path) -> Path:
    subprocess.run(
        ["npm", "pack", "--silent", f"{release.name}@{release.version}"], cwd=folder, check=True, timeout=300
    )
    return next(folder.glob("*.tgz"))


def from_crates_io(release: Release, folder: Path) -> Path:
    """Describing a crate downloads it, and none of its dependencies."""
    command = ["cargo", "info", "--quiet", f"{release.name}@{release.version}"]
    environment = os.environ | {"CARGO_HOME": str(folder)}
    subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True, timeout=300)
    return next(folder.glob("registry/cache/*/*.crate"))
