"""Today's build finishes what a release left unfinished."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from rig import NO_KEEP_ALIVE, checked, run, wait_for

from . import forge
from .installation import Installation
from .owner import Owner
from .release import releases


def each_case(where):
    cases = [(release, case) for release in releases() for case in release.cases if where(case)]
    ids = [f"{release.name}-{case.name}" for release, case in cases]
    return pytest.mark.parametrize(("release", "case"), cases, ids=ids, indirect=["release"], scope="module")


@pytest.fixture(scope="module")
def upgraded(release, tmp_path_factory):
    """Carries all the cases on at once, since each spends most of its time waiting for a poll."""
    with Installation(tmp_path_factory.mktemp("at-work")) as installation, ExitStack() as clients:
        installation.load(release)
        server = installation.start_where_it_stopped(release)
        users = {user: clients.enter_context(server.api(token)) for user, token in release.tokens.items()}
        for api in users.values():
            api.http.headers.update(NO_KEEP_ALIVE)
        for queue in users["admin"].get("/admin/queues")["items"]:
            users["admin"].post(f"/admin/queues/{queue['queue']}/resume")

        # Before their owners act, which would solve them.
        dead_jobs = [f"/admin/jobs/{job['id']}" for job in recorded_jobs(release) if could_be_retried(job)]
        for path in dead_jobs:
            users["admin"].post(f"{path}/retry")

        standins = installation.standins
        owners = {case.name: Owner(case, users[case.user], standins) for case in release.cases if case.unfinished}
        with ThreadPoolExecutor(8) as pool:
            merges = {name: pool.submit(owner.carry_on) for name, owner in owners.items()}
        runs = [request for request in standins.model_requests() if request["role"] == "runner"]
        yield SimpleNamespace(
            standins=standins, users=users, owners=owners, merges=merges, run_requests=runs, dead_jobs=dead_jobs
        )


@each_case(lambda case: case.unfinished)
def test_unfinished_work_is_merged_with_nothing_lost(release, case, upgraded, tmp_path):
    task = upgraded.merges[case.name].result()

    issue, pull = upgraded.standins.issues(case.repo)
    assert (issue["number"], pull["number"]) == (task["issue_number"], task["pr_number"])
    assert pull["pull"]["merged"]

    repo = forge.clone(forge.git_url(upgraded.standins, case.repo), tmp_path)
    paths = run(["git", "ls-tree", "-r", "--name-only", task["branch"]], repo).splitlines()
    files = {path: run(["git", "show", f"{task['branch']}:{path}"], repo) for path in paths}
    assert "--shout" in files["greet.sh"]
    assert {path: files.get(path) for path in case.kept} == case.kept

    heads = run(["git", "bundle", "list-heads", release.folder.absolute() / f"forge/{case.repo}.bundle"], repo)
    history = run(["git", "rev-list", task["branch"]], repo).split()
    assert {line.split()[0] for line in heads.splitlines()} <= set(history), "a pushed commit was dropped"

    wanted = case.unanswered + upgraded.owners[case.name].requests
    if wanted:
        last_call = calls_of_runs(upgraded, case)[-1]
        assert [text for text in wanted if text not in last_call] == []


@each_case(lambda case: case.name in ("run-delivering", "failed-budget", "review-model-error", "unread-comment"))
def test_a_stored_task_gets_a_proof_with_its_next_push(release, case, upgraded, tmp_path):
    task = upgraded.merges[case.name].result()

    repo = forge.clone(forge.git_url(upgraded.standins, case.repo), tmp_path)
    head = run(["git", "rev-parse", task["branch"]], repo).strip()
    proof = upgraded.users[case.user].get(f"/tasks/{case.task}/progress")["conformance"]["proof"]
    assert (proof["commit"], proof["state"], task["proof"]) == (head, "passed", "passed")
    assert [(each["command"], each["exit_code"]) for each in proof["commands"]] == [("sh test.sh", 0)]
    wait_for("the commit status", lambda: proof_statuses(upgraded, case).get(head) == "success")


@each_case(lambda case: case.name in ("checks-pending", "checks-passed"))
def test_the_upgrade_alone_starts_no_proof(release, case, upgraded):
    task = upgraded.merges[case.name].result()

    (before,) = [each for each in release.read_json("answers.json.xz") if each["path"] == f"/tasks/{case.task}"]
    (repo,) = [each for each in release.read_json("forge/repos.json.xz") if each["name"] == case.repo]
    assert task["proof"] == before["answer"]["body"].get("proof")
    assert proof_statuses(upgraded, case) == statuses_in(repo)
    assert [each for each in upgraded.standins.forge_requests() if f"{case.repo}/statuses/" in each["path"]] == []


@each_case(lambda case: case.name.startswith("proof-"))
def test_a_proof_that_was_waiting_or_had_failed_passes_in_the_end(release, case, upgraded):
    assert upgraded.merges[case.name].result()["proof"] == "passed"
    assert calls_of_runs(upgraded, case) == []


@each_case(lambda case: case.name in ("run-delivering", "failed-undelivered", "checks-pending", "checks-passed"))
def test_finished_work_is_not_done_again(release, case, upgraded):
    upgraded.merges[case.name].result()

    assert calls_of_runs(upgraded, case) == []


def test_every_conversation_takes_a_new_turn_and_remembers_its_start(release, upgraded):
    def opening_after_a_turn(case):
        api, message = upgraded.users[case.user], f"Are you still there, {case.name}?"
        upgraded.standins.script("chat", {"text": "I am."}, when=message)
        events = api.say(case.conversation, message)
        assert [event["text"] for event in events if event["type"] == "assistant_message"] == ["I am."], case.name

        first = next(event for event in api.events(case.conversation) if event["type"] == "user_message")
        return case.name, first["text"].splitlines()[-1]

    with ThreadPoolExecutor(8) as pool:
        openings = dict(pool.map(opening_after_a_turn, release.cases))

    # A build with another prompt has the old history summarised, so it may be the summariser that reads it.
    requests = upgraded.standins.model_requests()
    read = "\n".join(as_text(request) for request in requests if request["role"] in ("chat", "summary"))
    assert [name for name, opening in openings.items() if opening not in read] == []
    assert [request["refused"] for request in requests if request["refused"]] == []


def test_a_dead_job_can_be_retried(upgraded):
    admin = upgraded.users["admin"]
    assert upgraded.dead_jobs

    for job in map(admin.get, upgraded.dead_jobs):
        assert job["state"] == "retried"
        assert admin.get(f"/admin/jobs/{job['next_attempt']}")["state"] == "done"


def recorded_jobs(release):
    [asked] = [asked for asked in release.read_json("answers.json.xz") if asked["path"] == "/admin/jobs"]
    return asked["answer"]["body"]["items"]


def could_be_retried(job):
    """A release that refuses some retries, such as that of an approval, says so on the job."""
    return job["state"] == "dead" and not job.get("retry_refusal")


def proof_statuses(upgraded, case):
    return statuses_in(checked(upgraded.standins.http.get(f"/forge/repos/{case.repo}")))


def statuses_in(repo):
    """The proof's, by commit."""
    return {check["commit"]: check["conclusion"] for check in repo["checks"] if check["name"] == "planloop/proof"}


def as_text(request):
    return json.dumps(request["messages"], ensure_ascii=False)


def calls_of_runs(upgraded, case):
    """The model calls that the case's runs have made since the upgrade."""
    return [call for call in map(as_text, upgraded.run_requests) if case.repo in call]
