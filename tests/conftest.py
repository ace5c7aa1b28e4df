"""Shows the end of each child process's log beside a failed test."""

import pytest

from rig import Process


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.failed:
        report.sections += [(f"log of {process.name}", process.tail()) for process in Process.running]
    return report
