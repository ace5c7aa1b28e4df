"""A team that signs in, on a planloop that goes by each person's own rights on Gitea."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from gitea.people import Organisation, Person, register
from gitea.repository import Repository, sample
from gitea.server import PASSWORD
from rig import Planloop, checked, clean_environment, free_port

FRONTEND = Path(__file__).parents[2] / "frontend"
# What Playwright finds a browser by.
PLAYWRIGHT_VARIABLES = ["CHROMIUM", "PLAYWRIGHT_BROWSERS_PATH", "XDG_CACHE_HOME"]


@pytest.fixture(scope="module")
def admin(gitea):
    return gitea.create_account("operator", is_admin=True)


@pytest.fixture(scope="module")
def team(tmp_path_factory, settings, admin):
    port = free_port()
    # To a browser this is another site than 127.0.0.1, where the providers are, so SameSite counts.
    url = f"http://localhost:{port}"
    back = [f"{url}/sign-in/forge"]
    client = admin.post("/user/applications/oauth2", name="planloop", redirect_uris=back, confidential_client=True)
    own = {
        "PLANLOOP_LISTEN": f"127.0.0.1:{port}",
        "PLANLOOP_PUBLIC_URL": url,
        "PLANLOOP_REPO_ACCESS": "forge",
        "PLANLOOP_ALLOWED_USERS": "staff/*, maiden, @staff.example",
        "PLANLOOP_OAUTH_CLIENT_ID": client["client_id"],
        "PLANLOOP_OAUTH_CLIENT_SECRET": client["client_secret"],
        "PLANLOOP_OIDC_ISSUER": f"http://127.0.0.1:{free_port()}",
        "PLANLOOP_OIDC_CLIENT_ID": "planloop",
        "PLANLOOP_OIDC_CLIENT_SECRET": "test-oidc-secret",
    }
    with Planloop.up(tmp_path_factory.mktemp("team"), settings | own, "team") as server:
        yield server


@pytest.fixture
def browser(team):
    with ExitStack() as opened:
        yield lambda: opened.enter_context(Person(team.settings["PLANLOOP_PUBLIC_URL"]))


def test_a_listed_login_stays_with_its_account(admin, browser):
    register(admin, "maiden", email="first@example.test")
    user = browser().sign_in("maiden")

    admin.post("/admin/users/maiden/rename", new_username="married")
    renamed = browser()
    assert renamed.sign_in("married")["id"] == user["id"]
    assert renamed.get("/me")["accounts"] == [{"provider": "forge", "login": "married", "joined": True}]

    register(admin, "maiden")
    with pytest.raises(httpx.HTTPStatusError, match="not_allowed"):
        browser().sign_in("maiden")

    # With this browser's own state, it is only PKCE that stands in the way of another's code.
    other = browser()
    mixed = other.come_back("maiden") | {"code": browser().come_back("married")["code"]}
    with pytest.raises(httpx.HTTPStatusError, match="sign_in_failed"):
        other.post("/sign-in/forge/finish", mixed)


def test_each_has_the_rights_that_gitea_gives_them(team, admin, users, browser):
    for login in "coder", "auditor", "triager", "stranger":
        register(admin, login)
    register(admin, "hidden", visibility="private")
    register(admin, "limited", visibility="limited")
    register(admin, "restricted", restricted=True)
    logins = ["owner", "writer", "hidden", "reader", "limited", "coder", "auditor", "triager", "stranger", "restricted"]
    Organisation(admin, "staff", "private").add_team(*logins, issues="read")

    def repository(collection="/user/repos", is_private=True, **others):
        collaborators = {"writer": "write", "hidden": "write", "reader": "read", "limited": "read"}
        repo = Repository(users.owner, sample(), collection, **collaborators, **others)
        users.owner.patch(repo.path, private=is_private)
        return repo

    def with_teams(organisation, **others):
        repo = repository(f"{organisation.path}/repos", **others)
        organisation.add_team("coder", on=repo, code="write")
        organisation.add_team("auditor", on=repo, code="read", issues="write")
        organisation.add_team("triager", on=repo, issues="write")
        return repo

    owned = Organisation(users.owner, "owned", "limited")
    closed = Organisation(users.owner, "closed", "private")
    for organisation in owned, closed:
        organisation.add_owner("planloop")
    repos = {
        "private": repository(planloop="write"),
        "public": repository(is_private=False, planloop="write"),
        "an organisation's": with_teams(owned),
        "open in a limited organisation": repository(f"{owned.path}/repos", is_private=False),
        "open in a private organisation": repository(f"{closed.path}/repos", is_private=False),
        "where planloop only writes": with_teams(Organisation(users.owner, "visited", "public"), planloop="write"),
    }

    people = {login: browser() for login in logins}
    for login, person in people.items():
        assert person.sign_in(login)["name"] == login
    found = {kind: " ".join(levels(people, repo)) for kind, repo in repos.items()}
    assert found == {
        "private": "write write write read read none none none none none",
        "public": "write write write read read read read read read read",
        "an organisation's": "write write write read read write read none none none",
        "open in a limited organisation": "write write write read read read read read read none",
        "open in a private organisation": "write write write read read none none none none none",
        # Gitea tells a mere writer who the collaborators are, and no more.
        "where planloop only writes": "none read read read read none none none none none",
    }

    with team.api() as api:
        for kind, failures in ("private", []), ("an organisation's", []), ("where planloop only writes", ["access"]):
            checks = api.get("/admin/checks", repo=repos[kind].name)["items"]
            assert [check["part"] for check in checks if not check["ok"]] == failures, checks


def levels(people, repo):
    """What each may do as the reviewer of a plan that `writer` asks for."""
    asker = people["writer"]
    session = asker.proposed_plan(repo.url)
    for login, person in people.items():
        if person is not asker:
            seat = f"/conversations/{session['conversation_id']}/members/{login}"
            checked(asker.http.put(seat, json={"role": "reviewer"}))
        seen = person.http.get(f"/sessions/{session['id']}")
        if seen.status_code == 404:
            yield "none"
        else:
            yield "write" if "approve" in checked(seen)["actions"] else "read"


def test_two_people_approve_in_chromium_and_are_named_on_gitea(team, admin, users, standins, browser, tmp_path):
    for login in "ada", "eve":
        register(admin, login, email=f"{login}@staff.example")
    register(admin, "hopper")
    files = sample() | {".planloop.toml": b"approvals = 2\n"}
    repo = Repository(users.owner, files, planloop="write", ada="write", hopper="write")
    standins.script("chat", {"text": "POSIX requires it."}, when="Is tr on every system?")

    settings = {name: os.environ[name] for name in PLAYWRIGHT_VARIABLES if name in os.environ}
    settings |= {name: value for name, value in team.settings.items() if "_OIDC_" in name or "PUBLIC_URL" in name}
    settings |= {"GITEA_REPOSITORY": repo.url, "GITEA_PASSWORD": PASSWORD}
    playwright = ["node_modules/.bin/playwright", "test", "--config=tests/team-sign-in", f"--output={tmp_path}"]
    subprocess.run(playwright, cwd=FRONTEND, env=clean_environment(Path.home(), settings), timeout=540, check=True)

    ada = browser()
    ada.sign_in("ada")
    (task,) = ada.get("/tasks")["items"]
    for text in repo.issue(task)["body"], repo.pull(task)["body"]:
        assert "Asked for by `ada`, and approved by `ada` and `hopper`." in text
    message = repo.get(f"/git/commits/{repo.head(task)}")["commit"]["message"]
    assert message.splitlines()[-3:] == ["Requested-by: ada", "Approved-by: ada", "Approved-by: hopper"]
    with team.api() as api:
        trail = api.get("/admin/audit", action="plan.approve", repo=repo.name)["items"]
    assert [entry["user"] for entry in trail] == ["grace", "ada"]
