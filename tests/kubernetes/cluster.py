"""The one-node cluster, and its clients."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rig import Json, Process, run

from . import images
from .network import HOST
from .tools import Tools

HERE = Path(__file__).resolve().parent
CHART = HERE.parents[1] / "deploy/helm/planloop"
NAMESPACES = ["--mount", "--pid", "--uts", "--ipc", "--cgroup", "--fork", "--kill-child", "--mount-proc"]


def manifest(kind: str, name: str, **fields: Json) -> Json:
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


class Cluster:
    def __init__(self, folder: Path, tools: Tools) -> None:
        self.folder = folder
        self.settings = {"PATH": tools.path, "KUBECONFIG": str(folder / "kubeconfig")}

    def kubectl(self, namespace: str, *arguments: str, text: str = "") -> str:
        return run(["kubectl", "--namespace", namespace, *arguments], self.folder, self.settings, 150, input=text)

    def helm(self, *arguments: str, values: Json) -> str:
        """The chart and the values follow the arguments."""
        command = ["helm", *arguments, str(CHART), "--values", "-"]
        return run(command, self.folder, self.settings, 200, input=json.dumps(values))

    def items(self, namespace: str, *arguments: str) -> list[Json]:
        return list(json.loads(self.kubectl(namespace, "get", *arguments, "--output", "json"))["items"])

    def create(self, namespace: str, resource: Json) -> None:
        self.kubectl(namespace, "create", "--filename", "-", text=json.dumps(resource))

    def create_restricted_namespace(self, name: str) -> None:
        namespace = manifest("Namespace", name)
        namespace["metadata"]["labels"] = {
            f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")
        }
        self.create(name, namespace)

    @contextmanager
    def having(self, namespace: str, resource: Json) -> Iterator[None]:
        self.create(namespace, resource)
        try:
            yield
        finally:
            self.kubectl(namespace, "delete", resource["kind"], resource["metadata"]["name"])

    def publish_service(self, namespace: str, name: str) -> str:
        """Gives a Service its usual name in the cluster's DNS, and returns its address."""
        address = self.kubectl(namespace, "get", "service", name, "--output", "jsonpath={.spec.clusterIP}")
        self._hosts_file(namespace, name).write_text(f"{address} {name}.{namespace}.svc.cluster.local\n")
        return address

    @contextmanager
    def without_name(self, namespace: str, service: str) -> Iterator[None]:
        """Takes a published Service out of the cluster's DNS."""
        self._hosts_file(namespace, service).write_text("")
        try:
            yield
        finally:
            self.publish_service(namespace, service)

    def _hosts_file(self, namespace: str, service: str) -> Path:
        return self.folder / "hosts" / f"{service}.{namespace}"


@contextmanager
def running_cluster(folder: Path, tools: Tools) -> Iterator[Cluster]:
    """The caller must be in a private network, which the node joins and rewires."""
    folder.mkdir(mode=0o700)
    cluster = Cluster(folder, tools)
    images.write_all(folder / "images", tools)
    run(["ip", "link", "set", "lo", "up"], folder, cluster.settings)
    command = ["unshare", *NAMESPACES, str(HERE / "node.sh"), HOST, str(tools.unpacked / "usr/lib/cni")]
    with Process("node", command, folder, cluster.settings) as node:
        node.wait_for_line("The node is ready", 240)
        yield cluster
