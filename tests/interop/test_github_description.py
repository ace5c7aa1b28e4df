"""Holds planloop's requests and the GitHub stand-in's replies to GitHub's own description of its API.

Without this, the client and the stand-in could agree on a mistake.
"""

import json

import httpx
import pytest

from interop import github_scenes as scenes
from interop.github_description import GRAPHQL_PATH, REST_PREFIX, Description
from rig import Planloop, Standins

SCENES = {
    "test/repo": scenes.see_a_task_through,
    "test/from-an-issue": scenes.start_from_an_issue,
    "test/cancelled": scenes.cancel_a_task,
    "test/proved": scenes.show_proofs,
    "test/superseded": scenes.supersede_a_check,
    "test/moved": scenes.rename_the_repository,
    "test/fine-grained": scenes.repair_without_check_runs,
}
TEAM = {
    "PLANLOOP_REPO_ACCESS": "forge",
    "PLANLOOP_ALLOWED_USERS": "acme/*,other/*,@acme.example",
    "PLANLOOP_OAUTH_CLIENT_ID": "test-oauth-client",
    "PLANLOOP_OAUTH_CLIENT_SECRET": "test-oauth-secret",
}
# What planloop calls with its own token or a user's, besides GraphQL.
ROUTES = {
    "GET /user",
    "GET /user/{account_id}",
    "GET /user/emails",
    "GET /user/memberships/orgs/{org}",
    "GET ",
    "GET /issues",
    "POST /issues",
    "GET /issues/{issue_number}",
    "PATCH /issues/{issue_number}",
    "GET /issues/{issue_number}/comments",
    "POST /issues/{issue_number}/comments",
    "GET /issues/comments",
    "GET /issues/comments/{comment_id}",
    "PATCH /issues/comments/{comment_id}",
    "DELETE /issues/comments/{comment_id}",
    "POST /issues/comments/{comment_id}/reactions",
    "GET /pulls",
    "POST /pulls",
    "GET /pulls/{pull_number}",
    "PATCH /pulls/{pull_number}",
    "PUT /pulls/{pull_number}/merge",
    "GET /pulls/{pull_number}/reviews",
    "GET /pulls/{pull_number}/comments",
    "POST /pulls/{pull_number}/comments/{comment_id}/replies",
    "POST /pulls/comments/{comment_id}/reactions",
    "GET /branches/{branch}",
    "POST /statuses/{sha}",
    "GET /commits/{ref}/status",
    "GET /commits/{ref}/check-runs",
    "GET /actions/runs",
    "GET /actions/runs/{run_id}/jobs",
    "GET /actions/jobs/{job_id}/logs",
    "GET /collaborators/{username}/permission",
}


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("github")
    with Standins(folder) as standins:
        settings = standins.settings() | {"PLANLOOP_CHECKS_WAIT_SECONDS": "600"}
        with Planloop.up(folder / "planloop", settings) as server, server.api() as api:
            api.get("/admin/checks")
            for repo, scene in SCENES.items():
                standins.create_repo(repo)
                scene(standins, api, repo)
        with Planloop.up(folder / "planloop", settings | TEAM | {"GITHUB_SERVER_URL": standins.url}) as server:
            scenes.join_and_plan(standins, server.url, "test/team")
        return standins.forge_requests()


@pytest.fixture(scope="module")
def github():
    return Description()


def problems(check, exchanges):
    """Polls repeat themselves, and checking is slow."""
    distinct = {json.dumps(each): each for each in exchanges}.values()
    return sorted({f"{each['method']} {each['path']}: {problem}" for each in distinct for problem in check(each)})


def test_every_route_that_the_client_uses_is_answered(github, journal):
    answered = [each for each in journal if each["status"] < 400 and each["status"] not in (301, 304, 307)]
    routes = {f"{each['method']} {route.template}" for each in answered if (route := github.route(each))}
    assert {route.replace("/repos/{owner}/{repo}", "") for route in routes} == ROUTES
    assert GRAPHQL_PATH in {each["path"] for each in answered}


def test_every_request_is_one_that_github_declares(github, journal):
    assert problems(github.request_problems, journal) == []


def test_every_reply_is_one_that_github_declares(github, journal):
    scripted = [each for each in journal if each["status"] in (scenes.BAD_GATEWAY, scenes.FORBIDDEN)]
    assert [each["method"] for each in scripted if not each["path"].endswith("/check-runs")] == ["POST", "POST"]
    assert problems(github.reply_problems, [each for each in journal if each not in scripted]) == []


def test_a_proofs_statuses_are_among_them_and_all_taken(journal):
    sent = [each for each in journal if each["method"] == "POST" and "/test/proved/statuses/" in each["path"]]
    assert {each["body"]["state"] for each in sent} == {"pending", "success", "failure"}
    for each in sent:
        assert each["status"] == 201
        assert each["body"].keys() == {"state", "context", "description", "target_url"}
        assert all(each["response"][name] == each["body"][name] for name in ("state", "context", "description"))


def test_a_refused_merge_and_one_that_is_taken_are_among_them(journal):
    merges = [each for each in journal if each["path"].endswith("/merge")]
    assert [(each["status"], each["body"]["merge_method"]) for each in merges] == [(405, "squash"), (200, "squash")]


def test_reads_and_writes_follow_a_moved_repository(journal):
    assert any(each["status"] in (301, 307) for each in journal)
    by_new_name = [each for each in journal if "-renamed/" in each["path"]]
    assert {each["method"] for each in by_new_name if each["status"] < 300} >= {"GET", "POST", "PATCH"}


def test_an_apps_account_is_as_github_declares(github, tmp_path):
    with Standins(tmp_path) as standins:
        headers = {"Authorization": f"Bearer {standins.settings()['GITHUB_TOKEN']}"}
        httpx.get(f"{standins.url}{REST_PREFIX}/users/planloop%5Bbot%5D", headers=headers, trust_env=False)
        (exchange,) = standins.forge_requests()

    assert (exchange["response"]["login"], exchange["response"]["type"]) == ("planloop[bot]", "Bot")
    assert list(github.reply_problems(exchange)) == []


ISSUES = f"{REST_PREFIX}/repos/test/repo/issues"
ISSUE = {
    **dict.fromkeys(["id", "number", "comments"], 1),
    **dict.fromkeys(["url", "html_url", "comments_url", "events_url", "labels_url", "repository_url"], ""),
    **dict.fromkeys(["user", "assignee", "milestone", "closed_at"]),
    **dict.fromkeys(["created_at", "updated_at"], "2026-01-01T00:00:00Z"),
    **{"node_id": "1", "title": "A title", "state": "open", "locked": False, "labels": []},
}
CREATE = {"method": "POST", "path": ISSUES, "query": "", "body": {"title": "A title"}, "status": 201, "response": ISSUE}
LIST = CREATE | {"method": "GET", "query": "state=open&page=1", "body": None, "status": 200, "response": [ISSUE]}
MOVED = CREATE | {"status": 307, "response": {"message": "Moved Permanently"}}
MUTATION = "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }"
READY = CREATE | {
    "path": GRAPHQL_PATH,
    "body": {"query": MUTATION, "variables": {"id": "1"}},
    "status": 200,
    "response": {"data": {"markPullRequestReadyForReview": {"clientMutationId": None}}},
}


@pytest.mark.parametrize(
    ("sound", "mistake", "complaint"),
    [
        (CREATE, {"path": f"{ISSUES}s"}, "no such route"),
        (CREATE, {"method": "PUT"}, "no such route"),
        (CREATE, {"body": {"title": "A title", "text": "x"}}, "'text' was unexpected"),
        (CREATE, {"body": {"body": "x"}}, "'title' is a required property"),
        (CREATE, {"body": {"title": "A title", "body": 1}}, "body.body: 1 is not of type 'string'"),
        (CREATE, {"status": 200}, "status 200 is not among"),
        (CREATE, {"response": ISSUE | {"index": 1}}, "'index' was unexpected"),
        (CREATE, {"response": ISSUE | {"number": "1"}}, "reply.number: '1' is not of type 'integer'"),
        (CREATE, {"response": ISSUE | {"title": None}}, "reply.title: None is not of type 'string'"),
        (CREATE, {"response": ISSUE | {"user": {"username": "x"}}}, "'username' was unexpected"),
        (CREATE, {"response": {"number": 1}}, "reply: 'html_url' is a required property"),
        (CREATE, {"response": ISSUE | {"user": {"login": "x"}}}, "reply.user: 'id' is a required property"),
        (MOVED, {"status": 301}, "status 301 is not among"),
        (MOVED, {"path": f"{REST_PREFIX}/repositories/1/issuess"}, "no such route"),
        (LIST, {"query": "limit=5"}, "'limit' was unexpected"),
        (LIST, {"query": "state=opened"}, "'opened' is not one of"),
        (LIST, {"query": "since=yesterday"}, "is not a 'date-time'"),
        (LIST, {"path": f"{ISSUES}/first", "query": ""}, "'first' is not of type 'integer'"),
        (LIST, {"body": {"state": "open"}}, "no body is declared"),
        (LIST, {"response": [ISSUE | {"index": 1}]}, "'index' was unexpected"),
        (READY, {"body": READY["body"] | {"query": MUTATION.replace("pullRequestId", "id")}}, "'id'"),
        (READY, {"body": READY["body"] | {"variables": {"id": None}}}, "'$id'"),
        (READY, {"response": {"data": {"markPullRequestReadyForReview": {"ok": True}}}}, "the reply should be"),
    ],
)
def test_the_check_finds_a_mistake(github, sound, mistake, complaint):
    def check(exchange):
        return [*github.request_problems(exchange), *github.reply_problems(exchange)]

    assert check(sound) == []
    assert complaint in "\n".join(check(sound | mistake))
