"""Child processes that see nothing of the caller's environment but its PATH."""

import os
import re
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from .waiting import wait_for

Command = Sequence[str | Path]


def clean_environment(home: Path, settings: Mapping[str, str] | None = None) -> dict[str, str]:
    return {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(home), "LANG": "C.UTF-8", **(settings or {})}


def free_port() -> int:
    """For a server that cannot be given port 0."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def run(
    command: Command, folder: Path, settings: Mapping[str, str] | None = None, timeout: float = 60, **options: Any
) -> str:
    """Runs a command to its end in `folder`, and returns its output. `options` go to `subprocess.run`."""
    environment = clean_environment(folder, settings)
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=timeout, **options
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} exited with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return str(done.stdout)


class Process:
    """A child that works in `folder` and writes both outputs to `<folder>/<name>.log`, which a restart appends to.

    `options` go to `subprocess.Popen`. Leaving a `with` block stops the child.
    """

    running: ClassVar[list["Process"]] = []

    def __init__(
        self, name: str, command: Command, folder: Path, settings: Mapping[str, str] | None = None, **options: Any
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.name = name
        self.folder = folder
        self.log = folder / f"{name}.log"
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self.child: subprocess.Popen[bytes] = subprocess.Popen(
                command,
                cwd=folder,
                env=clean_environment(folder, settings),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                **options,
            )
        Process.running.append(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        return self.child.pid

    def output(self) -> str:
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def tail(self) -> str:
        return self.output()[-4000:]

    def require_alive(self) -> None:
        if self.child.poll() is not None:
            raise RuntimeError(f"{self.name} exited with {self.child.returncode}:\n{self.tail()}")

    def wait_for_line(self, pattern: str, timeout: float = 120) -> re.Match[str]:
        """Waits for a whole line of output that matches. Stops the child if none comes."""

        def printed() -> re.Match[str] | None:
            self.require_alive()
            return re.search(f"^{pattern}\n", self.output(), re.MULTILINE)

        try:
            return wait_for(f"{self.name} to print {pattern!r} in {self.log}", printed, timeout, interval=0.02)
        except BaseException:
            self.stop()
            raise

    def stop(self, how: signal.Signals = signal.SIGTERM, timeout: float = 40) -> int:
        """Signals the child, kills it if it outlasts the time-out, and returns its status. Harmless to repeat."""
        self.child.send_signal(how)
        if self.child.stdin:
            self.child.stdin.close()
        try:
            self.child.wait(timeout)
        except subprocess.TimeoutExpired:
            self.child.kill()
        if self in Process.running:
            Process.running.remove(self)
        return self.child.wait(timeout)

    def kill(self) -> None:
        self.stop(signal.SIGKILL)
