import tempfile
from pathlib import Path

import pytest

from rig import Standins


@pytest.fixture
def standins(tmp_path):
    with Standins(tmp_path / "standins") as standins:
        yield standins


@pytest.fixture
def home():
    """Unlike `tmp_path`, it is short enough for the path of Postgres's socket."""
    with tempfile.TemporaryDirectory(prefix="planloop-") as folder:
        yield Path(folder)
