"""The checks of one repository, from `planloop doctor` and from the Set-up page's route."""

import re
import subprocess

import pytest

from gitea.repository import Repository, sample
from rig import binary, clean_environment

PARTS = {"fetch", "push", "issues", "pulls", "checks", "statuses"}


def doctor(server, repo):
    done = subprocess.run(
        [binary("planloop"), "doctor", "--repo", repo.name],
        cwd=server.folder,
        env=clean_environment(server.folder, server.settings),
        capture_output=True,
        text=True,
        timeout=120,
    )
    print(done.stdout, done.stderr)
    lines = re.findall(r"^(ok|FAIL) +(\S+)", done.stdout, re.MULTILINE)
    failed = {part for verdict, part in lines if verdict == "FAIL"}
    assert done.returncode == (1 if failed else 0)
    return {part for _, part in lines}, failed


def set_up_page(server, repo):
    with server.api() as api:
        checks = api.get("/admin/checks", repo=repo.name)["items"]
    print(checks)
    return {check["part"] for check in checks}, {check["part"] for check in checks if not check["ok"]}


# Gitea lets a reader open issues and pull requests. It accepts a reader's dry run of a push too, but not the push.
@pytest.mark.parametrize(("permission", "failures"), [("write", set()), ("read", {"push"})], ids=["writer", "reader"])
@pytest.mark.parametrize("check", [doctor, set_up_page])
def test_each_permission_is_tried_and_nothing_is_left_behind(server, users, check, permission, failures):
    repo = Repository(users.owner, sample(), planloop=permission)
    before = contents(repo)

    tried, failed = check(server, repo)
    assert tried >= PARTS
    assert failed == failures
    assert contents(repo) == before


def contents(repo):
    return [repo.get(path) for path in ("/git/refs", "/issues?state=all", f"/statuses/{repo.first_commit}")]
