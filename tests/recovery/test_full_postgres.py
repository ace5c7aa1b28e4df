"""The disk under Postgres fills up while users write and a run is under way, and later has room again."""

import random
import tempfile
from collections import Counter
from contextlib import ExitStack
from types import SimpleNamespace

import psycopg
import pytest

from recovery.disk import small_disk
from recovery.work import KEPT_LINE, NAMES_A_FULL_DISK, PATIENCE, Work
from rig import Planloop, wait_for
from rig.stores import Stores, connect


@pytest.fixture
def planloop(request, standins, tmp_path, monkeypatch):
    """The disk holds an `external` Postgres, the `private` one, or the whole `data-directory`."""
    with ExitStack() as stack:
        disk = stack.enter_context(small_disk(256))
        if request.param == "external":
            with monkeypatch.context() as patch:
                patch.setattr(tempfile, "tempdir", str(disk.path))
                settings = stack.enter_context(Stores(tmp_path)).new_database("planloop")
        elif request.param == "private":
            (tmp_path / "data").mkdir()
            (tmp_path / "data/postgres").symlink_to(disk.path)
            settings = {"PLANLOOP_DATA_DIR": str(tmp_path / "data")}
        else:
            settings = {"PLANLOOP_DATA_DIR": str(disk.path / "data")}
        server = stack.enter_context(Planloop.up(tmp_path / "planloop", standins.settings() | settings))
        api = stack.enter_context(server.api())
        yield SimpleNamespace(disk=disk, server=server, api=api)
        server.require_alive()
        assert "panicked" not in server.output()


class Writer:
    """Sends long messages, each to a conversation of its own so that each gets a turn of its own."""

    def __init__(self, api):
        self.api = api
        self.unused = [api.new_conversation() for _ in range(20)]
        self.acknowledged = []
        self.refused = []

    def send(self, conversation):
        text = random.Random(conversation).randbytes(20_000).hex()
        return self.api.http.post(f"/conversations/{conversation}/messages", json={"text": text, "client_id": "1"})

    def send_until_refused(self):
        while self.unused:
            conversation = self.unused.pop()
            response = self.send(conversation)
            (self.acknowledged if response.is_success else self.refused).append(conversation)
            if not response.is_success:
                return response
        raise AssertionError("every message found room")

    def assert_each_is_answered_once(self):
        """Sends only the refused ones again."""
        for conversation in self.refused:
            wait_for("the message to be taken", lambda to=conversation: self.send(to).is_success, PATIENCE, 0.5)
        for conversation in self.acknowledged + self.refused:
            assert self.api.wait_for_turn(conversation, 0, PATIENCE)[-1]["reason"] == "done"
            kinds = Counter(event["type"] for event in self.api.events(conversation))
            assert kinds == {"user_message": 1, "assistant_message": 1, "turn_ended": 1}


def begin_work(api, standins):
    work, writer = Work(api, standins, "greeter"), Writer(api)
    work.make_ready()
    work.run_past_a_checkpoint()
    first = writer.unused.pop()
    assert writer.send(first).status_code == 202
    writer.acknowledged.append(first)
    return work, writer


def assert_says_to_come_back(response):
    assert (response.status_code, response.json()["code"]) == (503, "unavailable"), response.text
    assert "Retry-After" in response.headers


def assert_all_goes_on(work, writer, failed_runs=0):
    writer.assert_each_is_answered_once()
    work.carry_on()
    assert work.delivered_files(failed_runs)["KEPT.md"] == f"{KEPT_LINE}\n"
    assert work.api.get("/admin/jobs", state="dead")["items"] == []


@pytest.mark.parametrize("planloop", ["external", "private"], indirect=True)
def test_tables_that_cannot_grow(planloop, standins):
    work, writer = begin_work(planloop.api, standins)

    planloop.disk.fill()
    refusal = writer.send_until_refused()
    work.release()
    for _ in range(3):
        assert_says_to_come_back(writer.send_until_refused())
    assert work.task()["status"] == "implementing"

    planloop.disk.make_room()
    assert_all_goes_on(work, writer)

    assert_says_to_come_back(refusal)
    assert NAMES_A_FULL_DISK.search(planloop.server.output())
    assert NAMES_A_FULL_DISK.search(refusal.json()["detail"]), refusal.text


@pytest.mark.parametrize("planloop", ["data-directory"], indirect=True)
def test_a_write_ahead_log_that_cannot_grow(planloop, standins):
    """Postgres itself stops at this, and cannot start again until there is room."""
    work, writer = begin_work(planloop.api, standins)
    url = f"postgres:///postgres?user=planloop&host={planloop.disk.path}/data/postgres"

    with connect(url) as database, pytest.raises(psycopg.OperationalError):
        planloop.disk.fill()
        # Ends the log's files that exist, as 16 MB of writes would each.
        for _ in range(10):
            database.execute("SELECT pg_logical_emit_message(true, 'test', ''), pg_switch_wal()")
    work.release()
    assert_says_to_come_back(writer.send_until_refused())
    wait_for("the log to name the cause", lambda: NAMES_A_FULL_DISK.search(planloop.server.output()))

    planloop.disk.make_room()
    assert_all_goes_on(work, writer)


@pytest.mark.parametrize("planloop", ["data-directory"], indirect=True)
def test_a_run_that_cannot_write_its_own_folder_is_retried_from_its_checkpoint(planloop, standins):
    work, writer = begin_work(planloop.api, standins)

    planloop.disk.fill()
    assert_says_to_come_back(writer.send_until_refused())
    work.release()
    runs = planloop.disk.path / "data/runs"
    wait_for("the run to fail", lambda: work.task()["status"] == "failed" or not any(runs.iterdir()), PATIENCE)

    planloop.disk.make_room()
    task = planloop.api.wait_for_task(work.task()["id"], "failed")
    assert NAMES_A_FULL_DISK.search(task["error"]), task["error"]
    planloop.api.post(f"/tasks/{task['id']}/retry")
    assert_all_goes_on(work, writer, failed_runs=1)
