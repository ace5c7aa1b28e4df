"""Finding planloop's binaries, and installing other programs."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

TARGET = Path(__file__).resolve().parents[2] / "target"


def binary(name: str) -> Path:
    path = Path(os.environ.get("PLANLOOP_BIN_DIR", TARGET / "debug")).absolute() / name
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing: run `make build`, or set PLANLOOP_BIN_DIR")
    return path


def tools_dir() -> Path:
    folder = Path(os.environ.get("PLANLOOP_TOOLS_DIR", TARGET / "tools")).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def conda_program(program: str, *packages: str) -> Path:
    """Returns a program's path, installing conda-forge's `packages` in `<tools>/<program>` unless it is on PATH.

    The packages' other programs are beside an installed one.
    """
    prefix = tools_dir() / program
    path, finished = prefix / "bin" / program, prefix / ".installed"
    with (tools_dir() / "conda.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if finished.exists() and finished.read_text() == " ".join(packages):
            return path
        if on_path := shutil.which(program):
            return Path(on_path)
        if not shutil.which("micromamba"):
            raise FileNotFoundError(
                f"{program} is missing. Install micromamba (https://mamba.readthedocs.io), which is used to fetch "
                f"{' '.join(packages)} from conda-forge, or put {program} on PATH."
            )
        shutil.rmtree(prefix, ignore_errors=True)
        create = ["micromamba", "create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
        places = ["--root-prefix", str(tools_dir() / "mamba"), "--prefix", str(prefix)]
        subprocess.run([*create, *places, *packages], check=True, timeout=540)
        finished.write_text(" ".join(packages))
    return path
