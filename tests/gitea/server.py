"""A real Gitea on a loopback port, which reaches for nothing outside."""

import os
import pwd
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from rig import NO_KEEP_ALIVE, Json, Process, checked, conda_program, free_port, run, wait_for

CONFIGURATION = """\
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[service]
DISABLE_REGISTRATION = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = true
[webhook]
ALLOWED_HOST_LIST = loopback
[mirror]
ENABLED = false
[repository]
DISABLE_MIGRATIONS = true
; Without Actions, whose jobs would wait for ever in a repository that has a workflow but no runner.
DEFAULT_REPO_UNITS = repo.code,repo.releases,repo.issues,repo.pulls
[log]
LEVEL = Warn
"""

PASSWORD = "test-gitea-password"

# Each push runs Gitea again for each of its hooks, and collecting garbage is much of the work of so short a process.
GO_SETTINGS = {"GOGC": "off", "GOMEMLIMIT": "512MiB"}

# Making a client loads every certificate authority, which takes longer than most requests. No connection is kept.
HTTP = httpx.Client(timeout=30, trust_env=False, headers=NO_KEEP_ALIVE)


def answers(url: str) -> bool:
    try:
        return HTTP.get(url, timeout=5).is_success
    except httpx.TransportError:
        return False


@dataclass(frozen=True)
class Account:
    url: str
    name: str
    token: str

    def request(self, method: str, path: str, body: Json = None) -> httpx.Response:
        headers = {"Authorization": f"Bearer {self.token}"}
        return HTTP.request(method, f"{self.url}/api/v1{path}", json=body, headers=headers)

    def get(self, path: str) -> Json:
        return checked(self.request("GET", path))

    def post(self, path: str, /, **body: Json) -> Json:
        return checked(self.request("POST", path, body))

    def put(self, path: str, /, **body: Json) -> Json:
        return checked(self.request("PUT", path, body))

    def patch(self, path: str, /, **body: Json) -> Json:
        return checked(self.request("PATCH", path, body))


class Gitea:
    def __init__(self, folder: Path) -> None:
        # Gitea refuses to run as root. Its git hooks run it by its path, so the other user needs a copy within reach.
        is_root = os.geteuid() == 0
        user = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.geteuid())
        self.program = conda_program("gitea", "gitea=1.25.5")
        self.as_user: dict[str, Any] = {}
        port = free_port()
        self.folder, self.url = folder, f"http://127.0.0.1:{port}"
        self.settings = GO_SETTINGS | {"USER": user.pw_name}
        configuration = folder / "app.ini"
        configuration.write_text(CONFIGURATION.format(user=user.pw_name, folder=folder, port=port))
        if is_root:
            self.program = Path(shutil.copy(self.program, folder))
            self.as_user = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for path in folder, configuration, self.program:
                os.chown(path, user.pw_uid, user.pw_gid)
        self.command = [str(self.program), "--config", str(configuration), "--work-path", str(folder)]

    def run(self, *arguments: str) -> str:
        return run([*self.command, *arguments], self.folder, self.settings, **self.as_user)

    def create_account(self, name: str, scopes: str = "all", is_admin: bool = False) -> Account:
        """A user whose token has these scopes."""
        user = ["--username", name, "--email", f"{name}@example.test", "--must-change-password=false"]
        token = ["--access-token", "--access-token-scopes", scopes]
        output = self.run("admin", "user", "create", *user, "--password", PASSWORD, f"--admin={is_admin}", *token)
        return Account(self.url, name, next(line for line in output.splitlines() if "Access token" in line).split()[-1])


@contextmanager
def running_gitea() -> Iterator[Gitea]:
    # pytest's own temporary folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="planloop-gitea-") as folder:
        gitea = Gitea(Path(folder))
        gitea.run("migrate")
        with Process("gitea", [*gitea.command, "web"], gitea.folder, gitea.settings, **gitea.as_user) as web:

            def is_up() -> bool:
                web.require_alive()
                return answers(f"{gitea.url}/api/healthz")

            wait_for("Gitea to answer", is_up)
            yield gitea
