"""One cluster and one release serve the whole suite. Each test has a repository of its own."""

import os
import tempfile
from pathlib import Path

import httpx
import pytest

from rig import ADMIN_TOKEN, Api, Standins, wait_for

from . import tools
from .cluster import Cluster, running_cluster
from .network import HOST, private_network
from .release import NAMESPACE, RUNS, Release, install
from .stores import running_stores

# A test whose release could not be installed has no arguments to find it among.
CLUSTER = pytest.StashKey[Cluster]()


@pytest.fixture(scope="session")
def folder():
    # pytest's own temporary folders are closed to Postgres's user, and too long for the kubelet's sockets.
    with tempfile.TemporaryDirectory(prefix="planloop-") as path:
        os.chmod(path, 0o711)
        yield Path(path)


@pytest.fixture(scope="session")
def cluster(folder, pytestconfig):
    if os.geteuid() != 0 or not Path("/sys/fs/cgroup/memory").is_dir():
        pytest.exit("The node needs root, and a Linux host with cgroup v1.", returncode=1)
    installed = tools.install()
    with private_network(), running_cluster(folder / "cluster", installed) as cluster:
        pytestconfig.stash[CLUSTER] = cluster
        yield cluster
        del pytestconfig.stash[CLUSTER]


@pytest.fixture(scope="session")
def release(cluster, folder):
    with (
        running_stores(folder / "stores") as stores,
        Standins(folder / "standins", f"{HOST}:0") as standins,
        Api(install(cluster, standins, stores), ADMIN_TOKEN) as api,
    ):
        wait_for("the Service to lead to a gateway", lambda: answers(api))
        yield Release(cluster, standins, api, stores["DATABASE_URL"])


def answers(api):
    try:
        return api.http.get("/me", timeout=2).is_success
    except httpx.TransportError:
        return False


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Shows the Pods and their logs beside a failed test."""
    report = yield
    cluster = item.config.stash.get(CLUSTER, None)
    if report.failed and cluster:
        logs = ["logs", "--selector", "app.kubernetes.io/name", "--prefix", "--tail", "15", "--ignore-errors"]
        for namespace in (NAMESPACE, RUNS):
            for command in (["get", "pods"], ["events", "--types", "Warning"], logs):
                try:
                    shown = cluster.kubectl(namespace, *command)
                except RuntimeError as error:
                    shown = str(error)
                report.sections.append((f"kubectl {command[0]} in {namespace}", shown[-6000:]))
    return report
