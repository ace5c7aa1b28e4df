"""A real ntfy server on a loopback port. Only the holder of its token may publish or read."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gitea.server import HTTP, answers
from rig import Json, Process, conda_program, free_port, run, wait_for


@dataclass(frozen=True)
class Ntfy:
    address: str
    token: str

    def messages(self, topic: str, count: int) -> list[Json]:
        """Waits until a subscriber would get at least so many, and returns all of them."""

        def published() -> list[Json] | None:
            headers = {"Authorization": f"Bearer {self.token}"}
            response = HTTP.get(f"http://{self.address}/{topic}/json?poll=1", headers=headers).raise_for_status()
            found = [json.loads(line) for line in response.text.splitlines()]
            return found if len(found) >= count else None

        return wait_for(f"{count} messages in {topic}", published)


@contextmanager
def running_ntfy(folder: Path) -> Iterator[Ntfy]:
    program = conda_program("ntfy", "ntfy=2.21.0")
    address = f"127.0.0.1:{free_port()}"
    token = run([program, "token", "generate"], folder).strip()
    password_hash = run([program, "user", "hash"], folder, input="made-up\nmade-up\n").strip()
    configuration = {
        "listen-http": address,
        "auth-file": "users.db",
        "auth-default-access": "deny-all",
        "auth-users": [f"ada:{password_hash}:admin"],
        "auth-tokens": [f"ada:{token}"],
        "visitor-request-limit-exempt-hosts": "127.0.0.1",
    }
    (folder / "server.yml").write_text(json.dumps(configuration))
    with Process("ntfy", [program, "serve", "--config", "server.yml"], folder) as server:

        def is_up() -> bool:
            server.require_alive()
            return answers(f"http://{address}/v1/health")

        wait_for("ntfy to answer", is_up)
        yield Ntfy(address, token)
