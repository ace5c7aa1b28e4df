"""With nothing at work, today's build has every value that a release stored, and answers as that release did."""

import asyncio
import json
from contextlib import ExitStack, suppress

import aiohttp
import httpx
import pytest

from rig.values import lost_values

from . import database
from .answers import ask
from .installation import Installation
from .release import releases

#: Fields that depend on the time of asking or on the build, and so need only be there.
PASSING_FIELDS = {
    "/me": {"version"},
    "/me/tokens": {"used_at"},
    "/usage": {"today", "renews_at"},
    "/admin/users": {"today", "last_30_days", "seen_at"},
    "/outcomes": {"since", "run_seconds"},
    "/admin/queues": {"depth", "scheduled", "oldest_wait_seconds"},
    "/admin/queues/history": {"items"},
}
#: Lists that an upgrade may add to, with the field that names an item.
GROWING_LISTS = {"/admin/jobs": "id", "/admin/queues": "queue", "/inbox": "id"}
#: What a task of each status counts as, unless it is open.
OUTCOMES = {"completed": "merged", "cancelled": "abandoned", "failed": "failed"}
LINK_CODE = f"pll_{'0' * 48}"


@pytest.fixture(scope="module")
def gateway(release, tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("at-rest")) as installation:
        installation.load(release)
        database.renew_link(installation.database_url, LINK_CODE)
        installation.migrate()
        yield installation.start_at_rest()


def test_migrating_changes_no_column(release, tmp_path):
    with Installation(tmp_path) as installation:
        installation.load(release)
        keys = database.primary_keys(installation.database_url)
        before = database.rows(installation.database_url, keys)
        installation.migrate()
        after = database.rows(installation.database_url, keys)

    assert before["tasks"]
    assert list(lost_values(with_json_read(before), with_json_read(after), "database")) == []


def test_every_route_answers_as_it_did(release, gateway):
    lost, actions = [], known_actions(release)
    for user, token in release.tokens.items():
        with gateway.api(token) as api:
            for asked in release.read_json("answers.json.xz"):
                if asked["user"] == user:
                    old = lasting(asked["route"], asked["answer"])
                    new = lasting(asked["route"], ask(api, asked["path"], asked["request"]))
                    new = without_additions(asked["route"], old, with_only(actions, new))
                    lost += lost_values(old, without_work_so_far(asked["route"], old, new), asked["path"])

    assert lost == [], "\n".join(lost[:20])


@pytest.mark.parametrize("release", releases()[:1], ids=["1"], indirect=True, scope="module")
def test_outcomes_count_its_tasks_as_the_built_in_agents(release, gateway):
    """Later releases have recorded outcomes of their own."""

    def answered(route):
        answers = [asked for asked in release.read_json("answers.json.xz") if asked["route"] == route]
        return {
            asked["path"].split("/")[2]: asked["answer"]["body"]
            for asked in answers
            if asked["answer"]["status"] == 200
        }

    tasks, progress = answered("/tasks/{id}"), answered("/tasks/{id}/progress")
    with ExitStack() as stack:
        users = {user: stack.enter_context(gateway.api(token)) for user, token in release.tokens.items()}
        agents = {users[case.user].task(case.task)["agent"] for case in release.cases if case.task}
        outcomes = users["admin"].get("/outcomes", days=3650)

    expected = {}
    for task_id, task in tasks.items():
        usage = progress[task_id]["usage"]
        if started := [run for run in progress[task_id]["runs"] if run["started_at"]]:
            expected[task["repo"]] = {
                "tasks": 1,
                OUTCOMES.get(task["status"], "open"): 1,
                "runs": len(started),
                "tokens": sum(run["tokens"] for run in started),
                "cost": pytest.approx(usage["cost"]),
            }
    by_repo = {tally["name"]: tally for tally in outcomes["by_repo"]}
    assert by_repo.keys() == expected.keys()
    assert {repo: {key: by_repo[repo][key] for key in values} for repo, values in expected.items()} == expected

    total = outcomes["total"]
    assert agents == {"builtin"}
    assert outcomes["by_agent"] == [pytest.approx(total | {"name": "builtin"})]
    assert outcomes["by_model"] == [pytest.approx(total | {"name": "unknown"})]
    assert total["tasks"] == len(expected)
    assert min(total[key] for key in ("merged", "abandoned", "failed", "open", "cost", "median_seconds_to_merge")) > 0


def test_the_socket_replays_every_event(release, gateway):
    async def replay(path, token, count):
        url, headers = f"{gateway.url}/api/v1{path}?after=0", {"Authorization": f"Bearer {token}"}
        events = []
        async with aiohttp.ClientSession() as http, http.ws_connect(url, headers=headers) as socket:
            while len(events) < count:
                frame = await socket.receive_json(timeout=30)
                if "seq" in frame:
                    events.append(frame)
        return events

    lost, actions = [], known_actions(release)
    for asked in release.read_json("answers.json.xz"):
        if asked["route"] == "/conversations/{id}/events":
            path, events = asked["path"].replace("/events", "/ws"), asked["answer"]["body"]["items"]
            replayed = asyncio.run(replay(path, release.tokens[asked["user"]], len(events)))
            lost += lost_values(events, with_only(actions, replayed), path)

    assert lost == []


def test_a_conversation_is_still_its_users_alone(release, gateway):
    for user, token in release.tokens.items():
        with gateway.api(token) as api:
            for case in release.cases:
                status = api.http.get(f"/conversations/{case.conversation}").status_code
                assert status == (200 if case.user == user else 404), f"{user} asks for {case.name}"


def test_its_tokens_and_its_link_still_sign_a_browser_in(release, gateway):
    with httpx.Client(base_url=f"{gateway.url}/api/v1", trust_env=False) as browser:
        for user, token in [*release.tokens.items(), ("admin", LINK_CODE)]:
            assert browser.post("/sign-in", json={"token": token}).status_code == 204
            assert browser.get("/me").json()["user"]["name"] == user
        assert browser.post("/sign-in", json={"token": LINK_CODE}).status_code == 401


@pytest.mark.parametrize("release", releases()[:2], ids=["1", "2"], indirect=True, scope="module")
def test_its_approvals_are_in_the_audit_trail(release, gateway):
    """Later releases have recorded a trail of their own."""
    expected = [
        (session["id"], session["revision"], session["repo"], asked["user"])
        for asked in release.read_json("answers.json.xz")
        if asked["route"] == "/sessions/{id}"
        and (session := asked["answer"]["body"])
        and (session["status"] == "approved" or session["phase"] == "approving")
    ]
    with gateway.api(release.tokens["admin"]) as api:
        entries = ask(api, "/admin/audit?action=plan.approve")["body"]["items"]

    found = [
        (each["details"]["session_id"], each["details"]["revision"], each["repo"], each["user"]) for each in entries
    ]
    assert sorted(found) == sorted(expected)
    assert {user for *_, user in found} == release.tokens.keys()


def with_json_read(value):
    """Events and histories are JSON kept as text, which may gain keys like any other."""
    if isinstance(value, dict):
        return {key: with_json_read(inner) for key, inner in value.items()}
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def lasting(route, answer):
    """Blanks the fields that may differ. Programs are told to test an error's `code`, not its sentence."""
    passing = PASSING_FIELDS.get(route, set()) if answer["status"] == 200 else {"detail"}

    def blanked(value):
        if isinstance(value, list):
            return [blanked(item) for item in value]
        if isinstance(value, dict):
            return {key: None if key in passing else blanked(inner) for key, inner in value.items()}
        return value

    return blanked(answer)


def known_actions(release):
    """Release 1 listed none, and release 2 none of a session's."""
    schemas = release.read_json("openapi.json")["components"]["schemas"]
    return [action for name in ("TaskAction", "SessionAction") for action in schemas.get(name, {}).get("enum", [])]


def with_only(actions, value):
    """A task may offer actions that the release did not have. Of those that it had, it must offer the same."""
    if isinstance(value, list):
        return [with_only(actions, item) for item in value]
    if isinstance(value, dict):
        return {
            key: [action for action in inner if action in actions] if key == "actions" else with_only(actions, inner)
            for key, inner in value.items()
        }
    return value


def without_additions(route, old, new):
    if route not in GROWING_LISTS or "items" not in new["body"]:
        return new
    key = GROWING_LISTS[route]
    known = {item[key] for item in old["body"]["items"]}
    return new | {"body": new["body"] | {"items": [item for item in new["body"]["items"] if item.get(key) in known]}}


def without_work_so_far(route, old, new):
    """Release 1 showed no diff for work that was kept and not yet pushed."""
    if route == "/tasks/{id}/diff" and old["body"].get("diff") == "" and new["body"].get("pushed") is False:
        return new | {"body": new["body"] | {"diff": ""}}
    return new
