"""Someone's issue goes from a comment to a merge. After that comment, its developer uses only planloop."""

from gitea.repository import Repository, sample
from gitea.tasks import runs, wait_for_checks, wait_for_run
from rig import wait_for
from rig.replies import call

TITLE = "Let it shout"
REPORT = "Greetings are too quiet.\r\n\r\n- [ ] capitals, as in “HELLO”"
REMARK = "It should keep the comma."
STEERING = "Use tr, not awk."
LAST_EXAMPLE = "    sh greet.sh Ada      # Hello, Ada!\n"
THEIR_EXAMPLE = "    sh greet.sh Grace    # Hello, Grace!\n"


def test_an_issue_is_planned_steered_resolved_updated_and_merged(server, users, standins):
    repo = Repository(users.owner, sample(), planloop="write", writer="write", reader="read")
    repo.configure(default_merge_style="squash", allow_rebase=False, default_delete_branch_after_merge=True)
    repo.protect("main", enable_push=True, block_on_outdated_branch=True)
    # planloop polls only repositories that it has worked on.
    repo.add_webhook(f"{server.url}/webhooks/forge", server.settings["PLANLOOP_WEBHOOK_SECRET"])
    issue = users.reader.post(f"{repo.path}/issues", title=TITLE, body=REPORT)

    with server.api(server.create_token("writer")) as api:
        session = plan_by_comment(server, api, users, standins, repo, issue)
        task = implement_with_steering(api, standins, repo, session)
        resolve_a_conflict(api, repo, task)
        update_after_a_refusal(api, repo, task)
        merge(api, repo, task)
        assert [run["kind"] for run in runs(api, task)] == ["implement", "resolve"]

    wait_for("the issue to be closed", lambda: repo.issue(task)["state"] == "closed")
    after = repo.issue(task)
    assert (after["title"], after["body"]) == (TITLE, issue["body"])
    assert [each["number"] for each in repo.get("/issues?state=all&type=issues")] == [issue["number"]]
    _link, plan = repo.own_comments(issue["number"])
    assert "pass the greeting through `tr`" in plan
    assert plan.count("[x]") == 2


def plan_by_comment(server, api, users, standins, repo, issue):
    comments = f"{repo.path}/issues/{issue['number']}/comments"
    users.reader.post(comments, body=REMARK)
    users.reader.post(comments, body="/planloop")
    users.writer.post(comments, body="/planloop")

    (reply,) = wait_for("planloop's reply", lambda: repo.own_comments(issue["number"]))
    (conversation,) = api.get("/conversations")["items"]
    assert f"{server.url}/conversations/{conversation['id']}" in reply
    api.wait_for_turn(conversation["id"], 0)
    (session,) = api.sessions(conversation["id"])
    assert (session["issue_url"], session["revision"]) == (issue["html_url"], 1)

    *_, planning = [request for request in standins.model_requests() if request["role"] == "chat"]
    for words in TITLE, "Greetings are too quiet.", REMARK:
        assert words in str(planning["messages"])
    return session


def implement_with_steering(api, standins, repo, session):
    earlier = len(standins.model_requests())

    def calls():
        return [request for request in standins.model_requests()[earlier:] if request["role"] == "runner"]

    standins.script("runner", {"calls": [call("Bash", command="true")], "hold": True})
    task = api.approve(session)
    assert (task["from_issue"], task["issue_url"]) == (True, session["issue_url"])
    wait_for("the run's first model call", calls)
    api.post(f"/tasks/{task['id']}/steer", {"text": STEERING})
    standins.control("/model/release")

    task = api.wait_for_proof(task["id"])
    first, *later = [str(request["messages"]).count(f"{STEERING}\\n</steering>") for request in calls()]
    assert (first, set(later)) == (0, {1})
    assert STEERING in api.task_log(task["id"])
    assert STEERING in repo.text("NOTES.md", task["branch"])

    # Gitea calls every draft unmergeable, so only a ready one shows that it reports a conflict.
    pass_checks(api, repo, task)
    wait_for("Gitea to call it mergeable", lambda: repo.pull(task)["mergeable"])
    return task


def resolve_a_conflict(api, repo, task):
    head = repo.head(task)
    readme = repo.text("README.md", "main").replace(LAST_EXAMPLE, LAST_EXAMPLE + THEIR_EXAMPLE)
    base = repo.commit({"README.md": readme.encode()}, branch="main")

    run = wait_for_run(api, task, 2)
    assert (run["kind"], run["commit"]) == ("resolve", repo.head(task))
    assert repo.parents(run["commit"]) == [head, base]
    ours = repo.text("README.md", head)
    assert repo.text("README.md", task["branch"]) == ours.replace("WORLD!\n", f"WORLD!\n{THEIR_EXAMPLE}") != ours
    pass_checks(api, repo, task)


def update_after_a_refusal(api, repo, task):
    head = repo.head(task)
    base = repo.commit({"LICENSE": b"Do as you like.\n"}, branch="main")
    api.wait_for_task(task["id"], "under_review", lambda now: now["branch_state"] == "behind")
    # Gitea counts the commits that a branch lacks some time after the push, and until then would merge it.
    wait_for("Gitea to see that it is behind", lambda: "behind" in repo.refusal_to_merge(task), interval=1)
    wait_for("Gitea to call it mergeable", lambda: repo.pull(task)["mergeable"])

    api.post(f"/tasks/{task['id']}/merge", {"commit": head})
    refusal = api.wait_for_task(task["id"], "under_review", lambda now: now["forge_refusal"])["forge_refusal"]
    assert "head branch is behind the base branch" in refusal
    (item,) = api.get("/inbox")["items"]
    assert "It is behind main." in item["detail"]
    assert refusal in item["detail"]
    assert repo.branches()["main"] == base

    api.post(f"/tasks/{task['id']}/update")
    updated = api.wait_for_task(task["id"], "under_review", lambda now: now["branch_state"] == "current")
    assert (repo.parents(updated["head_commit"]), updated["forge_refusal"]) == ([head, base], None)
    pass_checks(api, repo, task)


def merge(api, repo, task):
    base, seen = repo.branches()["main"], api.task(task["id"])
    assert seen["merge_methods"][0] == "squash"
    assert "rebase" not in seen["merge_methods"]

    api.post(f"/tasks/{task['id']}/merge", {"commit": seen["head_commit"]})
    api.wait_for_task(task["id"], "completed")
    assert repo.pull(task)["merged"]
    assert repo.parents(repo.branches()["main"]) == [base]
    for path in "greet.sh", "README.md", "NOTES.md", "LICENSE":
        assert repo.text(path, "main") == repo.text(path, seen["head_commit"])
    wait_for("the branch to be deleted", lambda: list(repo.branches()) == ["main"])
    assert api.get("/inbox")["items"] == []


def pass_checks(api, repo, task):
    head = repo.head(task)
    repo.set_status(head, "success")
    api.wait_for_task(task["id"], "under_review", lambda now: (now["head_commit"], now["proof"]) == (head, "passed"))
    wait_for_checks(api, task, "passed")
