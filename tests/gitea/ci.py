"""A small CI service: it runs the steps of a commit's workflow on a checkout, and reports each as a commit status."""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from gitea.repository import Repository
from rig import clean_environment

WORKFLOW = ".github/workflows/ci.yml"


@dataclass(frozen=True)
class Result:
    passed: bool
    output: str


def workflow(**steps: str) -> bytes:
    """A workflow file with these commands, by name."""
    lines = ["on: push", "jobs:", "  ci:", "    runs-on: ubuntu-latest", "    steps:"]
    lines.append("      - uses: actions/checkout@v4")
    for name, command in steps.items():
        lines += [f"      - name: {name}", f"        run: {command}"]
    return "".join(f"{line}\n" for line in lines).encode()


def check(repo: Repository, commit: str) -> dict[str, Result]:
    """Returns each step's result. A commit without the workflow has no steps."""
    with tempfile.TemporaryDirectory(prefix="planloop-ci-") as folder:
        checkout = Path(folder)
        repo.check_out(commit, checkout)
        steps = read_steps(checkout / WORKFLOW)
        for name in steps:
            repo.set_status(commit, "pending", context=name)
        results = {name: run_step(command, checkout) for name, command in steps.items()}

    for name, result in results.items():
        repo.set_status(commit, "success" if result.passed else "failure", result.output, context=name)
    return results


def read_steps(file: Path) -> dict[str, str]:
    return dict(re.findall(r"- name: (.+)\n +run: (.+)", file.read_text())) if file.exists() else {}


def run_step(command: str, checkout: Path) -> Result:
    """The step finds the tests' own Python and ruff."""
    environment = clean_environment(checkout, {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"})
    done = subprocess.run(
        ["sh", "-c", command], cwd=checkout, env=environment, capture_output=True, text=True, timeout=120
    )
    return Result(done.returncode == 0, (done.stdout + done.stderr).strip())
