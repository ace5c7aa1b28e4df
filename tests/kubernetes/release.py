"""The chart, installed, and the runs that it starts."""

from dataclasses import dataclass

from rig import ADMIN_TOKEN, Api, Json, Standins, wait_for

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
    },
    "test/misnamed-image": {"image": "localhost/Not An Image"},
    # Nothing listens there.
    "test/missing-image": {"image": f"{HOST}:1/missing:test"},
}

# On cgroup v1 the kernel kills only the largest process, so each of these stays smaller than the runner.
EXHAUST_MEMORY = "for _ in {1..100}; do head -c 2M /dev/zero | tail | sleep 60 & done; wait"


def bash(command: str) -> Json:
    """A reply in which the model runs a command."""
    return {"calls": [{"name": "Bash", "input": {"command": command}}]}


@dataclass
class Release:
    cluster: Cluster
    standins: Standins
    api: Api

    def start(self, repo: str, *replies: Json) -> str:
        """Starts a task on a new copy of the sample. Without `replies`, its run implements the sample's plan."""
        self.standins.create_repo(repo)
        if replies:
            self.standins.script("runner", *replies, when=f"plan for {repo}:")
        return str(self.api.approved_task(repo)["id"])

    def start_and_linger(self, repo: str) -> str:
        """Returns once the run is in the middle of a long command."""
        task = self.start(repo, bash("echo lingering since $((6 * 7)); sleep 120"))
        self.wait_for_log(task, "lingering since 42")
        return task

    def wait_for_log(self, task: str, text: str) -> None:
        self.api.wait_for_task(task, "implementing", lambda _: text in self.api.task_log(task))

    def wait_for_activity(self, task: str, text: str) -> str:
        return str(
            self.api.wait_for_task(task, "implementing", lambda now: text in (now["activity"] or ""))["activity"]
        )

    def failure(self, task: str) -> str:
        """Waits for the task to fail and be cleared away, and returns its reason."""
        error = str(self.api.wait_for_task(task, "failed", timeout=90)["error"])
        self.wait_until_cleared(task)
        return error

    def objects(self, task: str, kinds: str = "jobs,pods,secrets") -> list[Json]:
        """What the cluster holds for the task's only run."""
        (run,) = self.api.get(f"/tasks/{task}/progress")["runs"]
        return self.cluster.items(RUNS, kinds, "--selector", f"planloop/run={run['id']}")

    def pod_name(self, task: str) -> str:
        (pod,) = self.objects(task, "pods")
        return str(pod["metadata"]["name"])

    def wait_until_cleared(self, task: str) -> None:
        wait_for("the run's Job, Pod and Secret to go", lambda: not self.objects(task), interval=0.5)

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
        "capacity": {"storage": "30Gi"},
        "accessModes": ["ReadWriteMany"],
        "local": {"path": str(cluster.folder / "cache")},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [on_the_node]}},
    }
    cluster.create(NAMESPACE, manifest("PersistentVolume", "cache", spec=volume))

    values = {
        "image": {"repository": images.PLANLOOP, "tag": images.TAG},
        "settings": settings | {"PLANLOOP_RATE_LIMIT": 0, "PLANLOOP_POLL_SECONDS": 60},
        "environments": ENVIRONMENTS,
        "gateway": {"drainSeconds": 2},
        "runs": {"memory": "128Mi", "disk": "2Gi"},
    }
    cluster.helm("install", "--namespace", NAMESPACE, "--wait", "--timeout", "150s", NAME, values=values)
    return f"http://{cluster.publish_service(NAMESPACE, NAME)}"
