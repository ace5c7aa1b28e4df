"""The disk under the repository cache fills up, and later has room again."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from recovery.disk import small_disk
from recovery.work import NAMES_A_FULL_DISK, Work
from rig import Planloop, wait_for

#: Longer than a handful of quick attempts take.
OUTAGE = timedelta(seconds=20)


@pytest.fixture
def disk():
    with small_disk(32) as disk:
        yield disk


@pytest.fixture
def api(disk, standins, tmp_path):
    settings = standins.settings() | {"PLANLOOP_CACHE_DIR": str(disk.path / "repos")}
    with Planloop.up(tmp_path / "planloop", settings) as server, server.api() as api:
        yield api
        server.require_alive()
        assert "panicked" not in server.output()


@pytest.fixture
def work(api, standins):
    return Work(api, standins, "greeter")


def push(work, files):
    work.standins.control("/forge/commit", repo=work.repo, branch="main", files=files)


def large_file():
    return {"data.txt": random.Random(1).randbytes(700_000).hex()}


def reasons_during_the_outage(subject):
    """Waits until a session or a task has put its next attempt past the outage. It must not give up."""
    end, reasons = datetime.now(UTC) + OUTAGE, set()

    def outlasted():
        now = subject()
        assert now["error"] is None, f"it gave up: {now['error']}"
        waiting = now["waiting"]
        if waiting and waiting["until"]:
            reasons.add(waiting["reason"])
            return datetime.fromisoformat(waiting["until"]) > end

    wait_for("the work to wait for room", outlasted)
    return reasons


def assert_name_the_cause(reasons):
    assert [reason for reason in reasons if not NAMES_A_FULL_DISK.search(reason)] == []


@pytest.mark.parametrize("room", [0, 300_000], ids=["before-it-begins", "half-way"])
def test_a_first_fetch_waits_for_room(disk, work, room):
    data = large_file()
    push(work, data)
    disk.fill(leaving=room)
    work.ask()
    reasons = reasons_during_the_outage(work.session)

    disk.make_room()
    work.carry_on()

    assert work.delivered_files()["data.txt"] == data["data.txt"]
    assert_name_the_cause(reasons)
    assert list(disk.path.rglob("pack/*tmp*")) == [], "a failed download has kept its room"


def test_a_run_waits_for_room_for_its_commit(disk, work):
    work.make_ready()
    data = large_file()
    push(work, data)
    disk.fill(leaving=300_000)
    work.start()
    reasons = reasons_during_the_outage(work.task)

    disk.make_room()
    work.carry_on()

    assert work.delivered_files()["data.txt"] == data["data.txt"]
    assert_name_the_cause(reasons)
    assert list(disk.path.rglob("pack/*tmp*")) == [], "a failed download has kept its room"


def test_finished_work_waits_for_room_to_be_pushed(disk, api, work):
    work.make_ready()
    api.post("/admin/queues/forge/pause")
    work.start()
    work.wait_for_run(state="delivering")
    disk.fill()
    api.post("/admin/queues/forge/resume")
    reasons = reasons_during_the_outage(work.task)

    disk.make_room()
    work.carry_on()

    work.delivered_files()
    assert_name_the_cause(reasons)


def test_a_run_goes_on_without_its_warm_cache(disk, api, work):
    push(work, {".planloop.toml": 'setup = "head -c 4000000 /dev/urandom > ~/dependencies"\n'})
    work.make_ready()
    disk.fill(leaving=1_000_000)

    work.carry_on()

    work.delivered_files()
    log = api.task_log(work.task()["id"])
    assert NAMES_A_FULL_DISK.search(log), log
    assert [file for file in (disk.path / "repos/.warm").rglob("*") if file.is_file() and file.stat().st_size] == []


def test_a_cached_repository_can_still_be_planned_for(disk, api, work):
    work.plan()
    disk.fill()

    session = api.proposed_plan(work.repo)

    assert session["commit"] == work.session()["commit"]


def test_the_set_up_checks_name_the_cause(disk, api):
    def cache_check():
        return next(check for check in api.get("/admin/checks")["items"] if check["part"] == "cache")

    disk.fill()
    check = cache_check()
    assert not check["ok"] and NAMES_A_FULL_DISK.search(check["detail"]), check

    disk.make_room()
    assert cache_check()["ok"]
