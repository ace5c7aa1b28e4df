"""Short runs of the harness. The limits on time are left to `make chaos`, since a test's machine may be busy."""

import asyncio
from pathlib import Path

from chaos import conversations, many_jobs
from chaos.faults import FAULTS


def test_nothing_is_lost_or_doubled_under_every_fault(tmp_path: Path) -> None:
    report = asyncio.run(conversations.run(tmp_path, count=26, seed=1))
    assert not any(report.breaches.values()), str(report)
    assert report.figures["pull requests"] == 26
    assert isinstance(struck := report.figures["faults"], dict)
    assert struck.keys() == FAULTS.keys()


def test_the_checker_reports_duplicates_without_the_look_up(tmp_path: Path) -> None:
    report = asyncio.run(conversations.run(tmp_path, count=2, seed=1, faults=["forge-after"], look_up=False))
    failed = {guarantee: found for guarantee, found in report.breaches.items() if found}
    duplicates = failed.pop("Each approval made one issue, task and pull request")
    assert all("duplicate issues" in breach for breach in duplicates), str(report)
    assert list(failed) == ["No open issue lacks an approval"], str(report)


def test_more_jobs_at_once_than_apalis_can_hold(tmp_path: Path) -> None:
    report = asyncio.run(many_jobs.run(tmp_path, count=8_500))
    assert report.passed, str(report)
