"""The source of cachetools, a small library with a unittest suite, as its authors released it."""

import hashlib
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from gitea.repository import Files
from rig import tools_dir

VERSION = "5.5.2"
SHA256 = "1a661caa9175d26759571b2e19580f9d6393969e5dfca11fdb1f947a23e640d4"
# The release has no .gitignore, so bytecode would be committed.
TEST_COMMAND = "PYTHONPATH=src python3 -B -m unittest"
TEST_COUNT = 216


def source() -> Files:
    """Downloads the release, unless an earlier run has."""
    archive = tools_dir() / f"cachetools-{VERSION}.tar.gz"
    if not archive.exists() or hashlib.sha256(archive.read_bytes()).hexdigest() != SHA256:
        download(archive.parent)

    with tarfile.open(archive) as tar:
        contents = {member.name: tar.extractfile(member) for member in tar}
        return {name.partition("/")[2]: content.read() for name, content in contents.items() if content}


def download(folder: Path) -> None:
    """pip keeps the caller's environment, which may name an index or a proxy. It checks the hash before it unpacks."""
    with tempfile.NamedTemporaryFile("w") as requirements:
        print(f"cachetools=={VERSION} --hash=sha256:{SHA256}", file=requirements, flush=True)
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", "cachetools"]
        subprocess.run([*pip, "--requirement", requirements.name, "--dest", str(folder)], check=True, timeout=300)
