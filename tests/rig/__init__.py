"""Runs the real planloop binary and its stand-ins, for the Python tests and measurements.

with Standins(folder / "standins") as standins, Planloop.up(folder / "planloop", standins.settings()) as server:
    standins.create_repo("test/repo")
    with server.api() as api:
        task = api.approved_task("test/repo")
        api.wait_for_task(task["id"], "under_review")
"""

from .api import NO_KEEP_ALIVE, Api, Browser, Files, Json, checked
from .planloop import ADMIN_TOKEN, Planloop, run_planloop
from .process import Process, clean_environment, free_port, run
from .programs import binary, conda_program, tools_dir
from .standins import Standins
from .waiting import wait_for

__all__ = [
    "ADMIN_TOKEN",
    "NO_KEEP_ALIVE",
    "Api",
    "Browser",
    "Files",
    "Json",
    "Planloop",
    "Process",
    "Standins",
    "binary",
    "checked",
    "clean_environment",
    "conda_program",
    "free_port",
    "run",
    "run_planloop",
    "tools_dir",
    "wait_for",
]
