import pytest

from agents.installation import installation
from agents.work import Work


@pytest.fixture(scope="session")
def planloop(tmp_path_factory):
    with installation(tmp_path_factory.mktemp("agents")) as planloop:
        yield planloop


@pytest.fixture
def work(planloop):
    work = Work(planloop)
    yield work
    print(work.log())
    if "cancel" in work.task()["actions"]:
        work.do("cancel")
