"""Holds planloop's requests and the GitHub stand-in's replies to GitHub's own description of its API.

Without this, the client and the stand-in could agree on a mistake.
"""

import pytest

from interop.github_description import GRAPHQL_PATH, REST_PREFIX, Description
from rig import Planloop, Standins, wait_for

REPO = "test/repo"
INJECTED = 502
# What workers/src/forge.rs and forge/github.rs call with a token, besides GraphQL.
ROUTES = {
    "GET /user",
    "GET ",
    "GET /issues",
    "POST /issues",
    "GET /issues/{issue_number}",
    "PATCH /issues/{issue_number}",
    "GET /issues/{issue_number}/comments",
    "POST /issues/{issue_number}/comments",
    "DELETE /issues/comments/{comment_id}",
    "GET /pulls",
    "POST /pulls",
    "GET /pulls/{pull_number}",
    "PATCH /pulls/{pull_number}",
    "GET /pulls/{pull_number}/reviews",
    "GET /pulls/{pull_number}/comments",
    "GET /commits/{ref}/status",
    "GET /commits/{ref}/check-runs",
    "GET /actions/jobs/{job_id}/logs",
    "GET /collaborators/{username}/permission",
}


def see_a_task_through(standins, api):
    for path in "/issues", "/pulls":
        standins.control("/forge/faults", method="POST", path=path, status=INJECTED, times=1, after=True)
    task = api.wait_for_task(api.approved_task(REPO)["id"], "under_review")
    on_branch, on_pull = {"repo": REPO, "branch": task["branch"]}, {"repo": REPO, "number": task["pr_number"]}
    assert len(standins.issues(REPO)) == 2

    def issue():
        return standins.issues(REPO)[task["issue_number"] - 1]

    def pull():
        return standins.issues(REPO)[task["pr_number"] - 1]

    def runs():
        return api.get(f"/tasks/{task['id']}/progress")["runs"]

    standins.control("/forge/checks", **on_branch, name="lint", conclusion=None, status=True)
    standins.control("/forge/checks", **on_branch, name="tests", conclusion="failure", output="a line of the log")
    standins.control("/forge/checks", **on_branch, name="lint", conclusion="success", status=True)
    api.wait_for_task(task["id"], "under_review", lambda task: (task["repairs"], task["checks"]) == (1, "pending"))
    assert "a line of the log" in runs()[1]["reason"]

    line_comment = {"path": "greet.sh", "line": 5, "body": "Name this better."}
    review = {"author": "reviewer", "state": "CHANGES_REQUESTED", "body": "Nearly.", "comments": [line_comment]}
    standins.control("/forge/reviews", **on_pull, **review)
    (reply,) = wait_for("the reply to the review", lambda: pull()["comments"])
    standins.control("/forge/comments", **on_pull, author=reply["author"], body=reply["body"])
    wait_for("the repeated reply to be deleted", lambda: pull()["comments"] == [reply])

    standins.control("/forge/commit", **on_branch, files={"foreign.txt": "Pushed by someone else.\n"})
    standins.control("/forge/checks", **on_branch, name="tests", conclusion="success")
    wait_for("the pull request to be ready", lambda: not pull()["pull"]["draft"])
    wait_for("the report to name the foreign file", lambda: "foreign.txt" in pull()["body"])
    wait_for("the issue's checklist to be ticked", lambda: "[x]" in issue()["body"])

    standins.control("/forge/close", **on_pull, merge=True)
    api.wait_for_task(task["id"], "completed")
    wait_for("the issue to be closed", lambda: issue()["state"] == "closed")


def cancel_a_task(standins, api):
    task = api.wait_for_task(api.approved_task(REPO)["id"], "under_review")
    api.post(f"/tasks/{task['id']}/cancel")
    wait_for("everything to be closed", lambda: [issue["state"] for issue in standins.issues(REPO)] == ["closed"] * 4)


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("github")
    with Standins(folder) as standins:
        standins.create_repo(REPO)
        settings = standins.settings() | {"PLANLOOP_CHECKS_WAIT_SECONDS": "600"}
        with Planloop.up(folder / "planloop", settings) as server, server.api() as api:
            api.get("/admin/checks")
            see_a_task_through(standins, api)
            cancel_a_task(standins, api)
        return standins.forge_requests()


@pytest.fixture(scope="module")
def github():
    return Description()


def problems(check, exchanges):
    return sorted({f"{each['method']} {each['path']}: {problem}" for each in exchanges for problem in check(each)})


def test_every_route_that_the_client_uses_is_answered(github, journal):
    answered = [each for each in journal if each["status"] < 400 and each["status"] != 304]
    routes = {f"{each['method']} {route.template}" for each in answered if (route := github.route(each))}
    assert {route.replace("/repos/{owner}/{repo}", "") for route in routes} == ROUTES
    assert GRAPHQL_PATH in {each["path"] for each in answered}


def test_every_request_is_one_that_github_declares(github, journal):
    assert problems(github.request_problems, journal) == []


def test_every_reply_is_one_that_github_declares(github, journal):
    replies = [each for each in journal if each["status"] != INJECTED]
    assert len(replies) == len(journal) - 2
    assert problems(github.reply_problems, replies) == []


ISSUES = f"{REST_PREFIX}/repos/{REPO}/issues"
CREATE = {
    "method": "POST",
    "path": ISSUES,
    "query": "",
    "body": {"title": "A title"},
    "status": 201,
    "response": {"number": 1, "body": None, "user": {"login": "planloop"}},
}
LIST = CREATE | {"method": "GET", "query": "state=open&page=1", "body": None, "status": 200, "response": [{"id": 1}]}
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
        (CREATE, {"response": {"index": 1}}, "'index' was unexpected"),
        (CREATE, {"response": {"number": "1"}}, "reply.number: '1' is not of type 'integer'"),
        (CREATE, {"response": {"title": None}}, "reply.title: None is not of type 'string'"),
        (CREATE, {"response": {"user": {"username": "x"}}}, "'username' was unexpected"),
        (LIST, {"query": "limit=5"}, "'limit' was unexpected"),
        (LIST, {"query": "state=opened"}, "'opened' is not one of"),
        (LIST, {"query": "since=yesterday"}, "is not a 'date-time'"),
        (LIST, {"path": f"{ISSUES}/first", "query": ""}, "'first' is not of type 'integer'"),
        (LIST, {"body": {"state": "open"}}, "no body is declared"),
        (LIST, {"response": [{"index": 1}]}, "'index' was unexpected"),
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
