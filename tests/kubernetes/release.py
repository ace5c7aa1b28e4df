"""The chart, installed, and the runs that it starts."""

import base64
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rig import ADMIN_TOKEN, Api, Json, Process, Standins, wait_for
from rig.replies import call
from rig.stores import connect

from . import images
from .cluster import Cluster, manifest
from .network import HOST

NAME = NAMESPACE = "planloop"
RUNS = "planloop-runs"

ENVIRONMENTS = {
    "test/own-image": {
        "image": f"{images.TOOLCHAIN}:{images.TAG}",
        "setup": 'factor "$NUMBER" > "$HOME/factors"',
        "env": {"NUMBER": "91"},
        "verify": ['test -s "$HOME/factors"'],
        "cache_key": ["*.sh"],
        "scope": "report",
    },
    "test/misnamed-image": {"image": "localhost/Not-An-Image"},
    # Nothing listens there.
    "test/missing-image": {"image": f"{HOST}:1/missing:test"},
}

# On cgroup v1 the kernel kills only the largest process, so each of these stays smaller than the runner.
EXHAUST_MEMORY = "for _ in {1..100}; do head -c 2M /dev/zero | tail | sleep 60 & done; wait"
LINGER = "echo lingering since $((6 * 7)); sleep 120"


def bash(command: str) -> Json:
    """A reply in which the model runs a command."""
    return {"calls": [call("Bash", command=command)]}


@dataclass
class Release:
    cluster: Cluster
    standins: Standins
    api: Api
    database_url: str

    def start(self, repo: str, *replies: Json) -> str:
        """Starts a task on a new copy of the sample. Without `replies`, its run implements the sample's plan."""
        self.standins.create_repo(repo)
        return self.start_on(repo, *replies)

    def start_on(self, repo: str, *replies: Json) -> str:
        if replies:
            self.standins.script("runner", *replies, when=f"plan for {repo}:")
        return str(self.api.approved_task(repo)["id"])

    def start_and_linger(self, repo: str) -> str:
        """Returns once the run is in the middle of a long command."""
        task = self.start(repo, bash(LINGER))
        self.wait_for_log(task, "lingering since 42")
        return task

    def wait_for_log(self, task: str, text: str, times: int = 1) -> None:
        self.api.wait_for_task(task, "implementing", lambda _: self.api.task_log(task).count(text) >= times)

    def wait_for_activity(self, task: str, text: str) -> str:
        return str(
            self.api.wait_for_task(task, "implementing", lambda now: text in (now["activity"] or ""))["activity"]
        )

    def failure(self, task: str) -> str:
        """Waits for the task to fail and be cleared away, and returns its reason."""
        error = str(self.api.wait_for_task(task, "failed", timeout=90)["error"])
        self.wait_until_cleared(task)
        return error

    def proved(self, task: str) -> Json:
        """Waits for the task's pull request to pass its proof, and for all its Jobs to be cleared away."""
        done = self.api.wait_for_proof(task, timeout=90)
        assert done["proof"] == "passed", self.api.task_log(task)
        self.wait_until_cleared(task)
        return done

    def job_names(self, task: str) -> list[str]:
        """That of the first Job of each run and proof, oldest first."""
        return [f"planloop-run-{run.replace('-', '')}" for run in self._run_ids(task)]

    def _run_ids(self, task: str) -> list[str]:
        # The API does not list proofs among the runs.
        with connect(self.database_url) as database:
            runs = database.execute("SELECT id FROM runs WHERE task_id = %s ORDER BY id", [task])
            return [str(run["id"]) for run in runs]

    def objects(self, task: str, kinds: str = "jobs,pods,secrets") -> list[Json]:
        """What the cluster holds for the task's runs and proofs."""
        return self.cluster.items(RUNS, kinds, "--selector", f"planloop/run in ({','.join(self._run_ids(task))})")

    @contextmanager
    def watching_tokens(self) -> Iterator[Callable[[], dict[str, str]]]:
        """Gives a function that returns, by Job, every token that has been in the cluster since."""
        line = r'jsonpath=Secret {.metadata.name} {.data.token}{"\n"}'
        command = ["kubectl", "--namespace", RUNS, "get", "secrets", "--watch", "--output", line]
        with Process("secrets", command, self.cluster.folder, self.cluster.settings) as watch:

            def tokens() -> dict[str, str]:
                seen = (line.split() for line in watch.output().splitlines() if line.startswith("Secret "))
                return {job: base64.b64decode(token).decode() for _, job, token in seen}

            yield tokens

    def pod_name(self, task: str) -> str:
        """Of the one that is not being deleted."""
        (pod,) = [pod for pod in self.objects(task, "pods") if "deletionTimestamp" not in pod["metadata"]]
        return str(pod["metadata"]["name"])

    def evict(self, task: str) -> None:
        pod = self.pod_name(task)
        eviction = json.dumps(manifest("Eviction", pod, apiVersion="policy/v1"))
        path = f"/api/v1/namespaces/{RUNS}/pods/{pod}/eviction"
        self.cluster.kubectl(RUNS, "create", "--raw", path, "--filename", "-", text=eviction)

    def wait_until_cleared(self, task: str) -> None:
        wait_for("the task's Jobs, Pods and Secrets to go", lambda: not self.objects(task), interval=0.5)

    def upgrade(self, values: Json) -> None:
        """Adds to the release's values, and returns once only the new Pods are left."""
        before = self.pods()
        self.cluster.helm("upgrade", "--namespace", NAMESPACE, "--reuse-values", NAME, values=values)
        wait_for("every Pod to be replaced", lambda: not before & self.pods(), timeout=120, interval=0.5)

    def inside(self, component: str, *command: str) -> str:
        return self.cluster.kubectl(NAMESPACE, "exec", f"deployment/{NAME}-{component}", "--", *command)

    def pods(self, selector: str = "app.kubernetes.io/name=planloop") -> set[str]:
        return {pod["metadata"]["name"] for pod in self.cluster.items(NAMESPACE, "pods", "--selector", selector)}


def install(cluster: Cluster, standins: Standins, stores: dict[str, str]) -> str:
    """Does as docs/deployment.md says, and returns the Service's URL."""
    settings = standins.settings()
    keys = {name: settings.pop(name) for name in ("ANTHROPIC_API_KEY", "GITHUB_TOKEN")}
    cluster.create_restricted_namespace(NAMESPACE)
    secrets = stores | keys | {"PLANLOOP_ADMIN_TOKEN": ADMIN_TOKEN}
    cluster.create(NAMESPACE, manifest("Secret", "planloop", stringData=secrets))

    (cluster.folder / "cache").mkdir()
    on_the_node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
    volume = {
        "capacity": {"storage": "45Gi"},
        "accessModes": ["ReadWriteMany"],
        "local": {"path": str(cluster.folder / "cache")},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [on_the_node]}},
    }
    cluster.create(NAMESPACE, manifest("PersistentVolume", "cache", spec=volume))

    values = {
        "image": {"repository": images.PLANLOOP, "tag": images.TAG},
        "settings": settings | {"PLANLOOP_RATE_LIMIT": 0, "PLANLOOP_POLL_SECONDS": 60, "PLANLOOP_RETRY_SECONDS": 0},
        "environments": ENVIRONMENTS,
        "gateway": {"drainSeconds": 2},
        "runs": {"memory": "128Mi", "disk": "2Gi", "allowedImages": [f"{images.TOOLCHAIN}:*"]},
    }
    cluster.helm("install", "--namespace", NAMESPACE, "--wait", "--timeout", "150s", NAME, values=values)
    return f"http://{cluster.publish_service(NAMESPACE, NAME)}"
