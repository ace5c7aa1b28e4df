"""Installs schemathesis, and runs it against a planloop."""

import fcntl
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from rig import ADMIN_TOKEN, Json, Process, tools_dir

HERE = Path(__file__).parent
SEED = os.environ.get("PLANLOOP_SCHEMA_SEED", "1")
EXAMPLES = os.environ.get("PLANLOOP_SCHEMA_EXAMPLES", "50")
SECONDS = 300 + 12 * int(EXAMPLES)


@dataclass(frozen=True)
class Campaign:
    status: int
    report: str
    #: Each request's `operation`, `method`, `url` and `body`, with its `status` and `answer`.
    exchanges: list[Json]


def installed() -> Path:
    """schemathesis has an environment of its own, so that its dependencies do not bind the other suites."""
    venv, requirements = tools_dir() / "schemathesis", HERE / "requirements.txt"
    finished, wanted = venv / ".installed", requirements.read_text()
    with (tools_dir() / "schemathesis.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists() or finished.read_text() != wanted:
            subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True, timeout=120)
            install = ["-m", "pip", "install", "--quiet", "--requirement", str(requirements)]
            subprocess.run([venv / "bin" / "python", *install], check=True, timeout=400)
            finished.write_text(wanted)
    return venv / "bin" / "schemathesis"


def fuzz(program: Path, folder: Path, url: str, guide: Json) -> Campaign:
    """`guide` is what `seeding.guide` returns."""
    folder.mkdir()
    (folder / "guide.json").write_text(json.dumps(guide))
    options = {
        "--url": url,
        "--header": f"Authorization: Bearer {ADMIN_TOKEN}",
        "--checks": "not_a_server_error",
        "--phases": "coverage,fuzzing",
        "--seed": SEED,
        "--max-examples": EXAMPLES,
        "--max-redirects": "0",
        "--request-timeout": "60",
        "--generation-database": "none",
        "--generation-with-security-parameters": "false",
        "--suppress-health-check": "all",
        "--warnings": "off",
    }
    # The server's state moves on with each request, so a failure cannot be shrunk.
    flags = ["--no-shrink", "--continue-on-failure", "--no-color", *(f"{k}={v}" for k, v in options.items())]
    settings = {"PYTHONPATH": str(HERE.parent), "SCHEMATHESIS_HOOKS": "schema.hooks", "PYTHONHASHSEED": "0"}

    with Process("schemathesis", [program, "run", f"{url}/api/v1/openapi.json", *flags], folder, settings) as process:
        status = process.child.wait(SECONDS)

    record = folder / "exchanges.jsonl"
    if not record.exists():
        raise AssertionError(f"schemathesis sent nothing:\n{process.output()}")
    return Campaign(status, process.output(), [json.loads(line) for line in record.read_text().splitlines()])
