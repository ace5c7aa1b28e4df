"""A backup and a restore by the manual's own commands, with work in every state."""

import pytest

from recovery.installation import installation
from recovery.work import KEPT_LINE, PATIENCE, Work

QUEUES = ("forge", "runs", "repos")


def work_in_hand(api, standins):
    """Each queue that is paused holds the work that is started after it."""
    names = ("planned", "approving", "reviewed", "delivering", "running", "queued", "preparing", "cloning")
    work = {name: Work(api, standins, name) for name in names}
    for name in ("planned", "approving"):
        work[name].plan()
    for name in ("reviewed", "delivering", "running", "queued", "preparing"):
        work[name].make_ready()
    work["reviewed"].carry_on()

    api.post("/admin/queues/forge/pause")
    work["approving"].approve()
    work["delivering"].start()
    work["delivering"].wait_for_run(state="delivering")
    work["running"].run_past_a_checkpoint()

    api.post("/admin/queues/runs/pause")
    work["queued"].start()
    work["queued"].wait_for_run(state="queued")

    api.post("/admin/queues/repos/pause")
    work["preparing"].start()
    work["cloning"].ask()
    assert work["cloning"].session()["phase"] == "cloning"
    return work


def resume(api, work):
    for queue in QUEUES:
        api.post(f"/admin/queues/{queue}/resume")
    for each in work.values():
        each.api = api


@pytest.mark.parametrize(
    ("postgres", "lost"),
    [("external", "."), ("private", "repos"), ("private", ".")],
    ids=["external", "private-over-its-data", "private-on-a-new-machine"],
)
def test_unfinished_work_reaches_its_pull_request(home, standins, postgres, lost):
    with installation(home, standins, postgres) as planloop:
        token = planloop.server.create_token("grace")
        work = work_in_hand(planloop.api, standins)
        events = {name: planloop.api.events(each.conversation) for name, each in work.items()}
        planloop.back_up()
        too_late = planloop.api.new_conversation()

        planloop.lose(lost)
        planloop.restore()
        api = planloop.api
        resume(api, work)

        assert api.http.get(f"/conversations/{too_late}").status_code == 404
        with planloop.server.api(token) as grace:
            assert grace.get("/me")["user"]["name"] == "grace"

        # The model must read the code for this, which only the forge still has.
        api.say(work["planned"].conversation, "Keep the README short.", PATIENCE)
        assert work["planned"].session()["revision"] == 2

        for name, each in work.items():
            each.carry_on()
            assert api.events(each.conversation)[: len(events[name])] == events[name]
            assert each.delivered_files().get("KEPT.md") == (f"{KEPT_LINE}\n" if name == "running" else None)

        reviewed = work["reviewed"].task()
        api.post(f"/tasks/{reviewed['id']}/merge", {"commit": reviewed["head_commit"]})
        api.wait_for_task(reviewed["id"], "completed")
        assert api.get("/admin/jobs", state="dead")["items"] == []


@pytest.mark.parametrize("closed", [False, True], ids=["left-open", "closed-as-the-manual-says"])
def test_a_pull_request_that_is_newer_than_the_backup(home, standins, closed):
    with installation(home, standins, "external") as planloop:
        work = Work(planloop.api, standins, "greeter")
        work.make_ready()
        planloop.back_up()
        work.carry_on()
        newer = work.task()["pr_number"]
        if closed:
            standins.control("/forge/close", repo=work.repo, number=newer, merge=False)

        planloop.lose(".")
        planloop.restore()
        work.api = planloop.api
        assert work.task()["status"] == "ready_to_implement"
        work.carry_on()

        work.delivered_files(closed=[newer] if closed else [])
        assert work.task()["pr_number"] == (newer + 1 if closed else newer)
