"""One Gitea and one planloop, whose token has only the scopes that it needs. Each test makes its own repository."""

import os
import sys
from types import SimpleNamespace

import pytest

from gitea.server import running_gitea
from rig import Planloop, Standins

SCOPES = "write:repository,write:issue,read:user,read:organization"


@pytest.fixture(scope="session")
def gitea():
    with running_gitea() as gitea:
        yield gitea


@pytest.fixture(scope="session")
def users(gitea):
    people = {name: gitea.create_account(name) for name in ("owner", "writer", "reader")}
    return SimpleNamespace(**people, planloop=gitea.create_account("planloop", SCOPES))


@pytest.fixture(scope="session")
def standins(tmp_path_factory):
    with Standins(tmp_path_factory.mktemp("model")) as standins:
        yield standins


@pytest.fixture(scope="session")
def settings(users, standins):
    return standins.model_settings() | {
        # Runs get this Python. A version manager's shim would not find its home from the clean environment.
        "PATH": f"{sys.base_prefix}/bin:{os.environ['PATH']}",
        "PLANLOOP_SANDBOX": "required",
        "PLANLOOP_FORGE": "gitea",
        "GITHUB_SERVER_URL": users.planloop.url,
        "GITHUB_TOKEN": users.planloop.token,
        "PLANLOOP_WEBHOOK_SECRET": "test-webhook-secret",
        "PLANLOOP_NOTIFY_HOSTS": "127.0.0.1",
        "PLANLOOP_POLL_SECONDS": "1",
        "PLANLOOP_CHECKS_WAIT_SECONDS": "600",
    }


@pytest.fixture(scope="session")
def server(tmp_path_factory, settings):
    with Planloop.up(tmp_path_factory.mktemp("planloop"), settings) as server:
        yield server


@pytest.fixture(scope="session")
def api(server):
    with server.api() as api:
        yield api


@pytest.fixture(autouse=True)
def cancel_what_is_left(api):
    """Each open pull request would be polled every second for the rest of the suite."""
    yield
    for task in api.get("/tasks")["items"]:
        if task["status"] not in ("completed", "cancelled"):
            api.post(f"/tasks/{task['id']}/cancel")
