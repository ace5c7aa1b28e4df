"""The chart as Helm and the API server see it."""

import json
from collections import Counter

import pytest

from rig import run

AUTOSCALING = {"autoscaling": {"enabled": True}}
EVERYTHING = {
    "image": {"repository": "registry.example/planloop", "tag": "1", "pullSecrets": ["first", "second"]},
    "secretRefs": {"DATABASE_URL": {"name": "postgres-app", "key": "uri"}},
    "settings": {"PLANLOOP_RUN_TOKENS": 30_000_000, "PLANLOOP_MODEL_OPTIONS": {"seed": 1}, "PLANLOOP_AUTO_START": True},
    "environments": {
        "acme/*": {"image": "node:22", "setup": "npm ci", "env": {"TZ": "UTC"}},
        "acme/web": {"verify": ["npm test"], "cache_key": ["package-lock.json"], "scope": "ask"},
    },
    "cache": {"storageClass": "shared", "warmMb": 0, "historyMb": 2_000_000},
    "gateway": AUTOSCALING | {"nodeSelector": {"pool": "web"}, "podAnnotations": {"team": "tools"}},
    "workers": {
        "defaults": AUTOSCALING | {"tolerations": [{"key": "batch", "operator": "Exists"}]},
        "pools": {
            "general": None,
            "repos": {"queues": ["repos"], "autoscaling": {"enabled": False}},
            "forge": {"queues": ["forge", "summaries"], "settings": {"PLANLOOP_CONCURRENCY": 2}},
        },
    },
    "runs": {
        "runtimeClass": "gvisor",
        "allowedImages": ["node:*", "rust:1.95"],
        "networkPolicy": {
            "except": ["203.0.113.0/24"],
            "extraEgress": [{"to": [{"ipBlock": {"cidr": "10.1.2.3/32"}}]}],
        },
    },
    "ingress": {"enabled": True, "className": "traefik", "host": "planloop.example", "tlsSecret": "certificate"},
    "extraVolumes": [{"name": "ca", "configMap": {"name": "ca"}}],
    "extraVolumeMounts": [{"name": "ca", "mountPath": "/etc/ca"}],
}


@pytest.fixture(scope="module")
def dry_run(cluster):
    # A dry run creates no namespace for the objects that follow it.
    cluster.create_restricted_namespace("dry")
    cluster.create_restricted_namespace("dry-runs")

    def accepted(values):
        cluster.helm("lint", "--strict", values=values)
        rendered = cluster.helm("template", "--namespace", "dry", "dry", values=values)
        # Pod Security only warns about a Deployment.
        strictly = ["--dry-run=server", "--server-side", "--validate=strict", "--warnings-as-errors"]
        command = ["kubectl", "apply", *strictly, "--filename", "-", "--output", "json"]
        return json.loads(run(command, cluster.folder, cluster.settings, input=rendered))["items"]

    return accepted


def variables(objects, deployment):
    (found,) = [each for each in objects if each["kind"] == "Deployment" and each["metadata"]["name"] == deployment]
    (container,) = found["spec"]["template"]["spec"]["containers"]
    return {each["name"]: each.get("value", each.get("valueFrom")) for each in container["env"]}


def test_the_defaults_pass_lint_and_a_server_side_dry_run(dry_run):
    kinds = Counter(each["kind"] for each in dry_run({}))
    assert (kinds["Deployment"], kinds["NetworkPolicy"], kinds["PersistentVolumeClaim"]) == (3, 1, 1)
    assert not kinds.keys() & {"HorizontalPodAutoscaler", "Ingress", "ClusterRole", "Secret"}


def test_so_does_everything_switched_on(dry_run):
    objects = dry_run(EVERYTHING)
    kinds = Counter(each["kind"] for each in objects)
    assert (kinds["Deployment"], kinds["HorizontalPodAutoscaler"], kinds["Ingress"]) == (4, 3, 1)
    expected = {
        "DATABASE_URL": {"secretKeyRef": {"name": "postgres-app", "key": "uri"}},
        "PLANLOOP_AUTO_START": "true",
        "PLANLOOP_MAX_HISTORY_MB": "2000000",
        "PLANLOOP_MODEL_OPTIONS": '{"seed":1}',
        "PLANLOOP_PUBLIC_URL": "https://planloop.example",
        "PLANLOOP_RUNNER_PULL_SECRETS": "first,second",
        "PLANLOOP_RUN_IMAGES": "node:*,rust:1.95",
        "PLANLOOP_RUN_NETWORK": None,
        "PLANLOOP_RUN_TOKENS": "30000000",
        # Another pool's setting.
        "PLANLOOP_CONCURRENCY": None,
    }
    found = variables(objects, "dry-planloop-worker-runs")
    assert {name: found.get(name) for name in expected} == expected
    assert variables(objects, "dry-planloop-worker-forge")["PLANLOOP_CONCURRENCY"] == "2"
    assert variables(objects, "dry-planloop-gateway")["PLANLOOP_WARM_CACHE_MB"] == "0"


def test_without_public_addresses_runs_are_allowed_dns_and_the_gateway_alone(dry_run):
    objects = dry_run({"runs": {"networkPolicy": {"allowPublic": False}}})
    (policy,) = [each["spec"] for each in objects if each["kind"] == "NetworkPolicy"]
    (service,) = [each["spec"] for each in objects if each["kind"] == "Service"]
    assert policy["policyTypes"] == ["Ingress", "Egress"]
    assert "ingress" not in policy
    allowed = [
        ([peer["podSelector"]["matchLabels"] for peer in rule["to"]], {port["port"] for port in rule["ports"]})
        for rule in policy["egress"]
    ]
    assert allowed == [([{"k8s-app": "kube-dns"}], {53}), ([service["selector"]], {8080})]
    assert variables(objects, "dry-planloop-worker-general")["PLANLOOP_RUN_NETWORK"] == "off"


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"gateway": {"replica": 3}}, "replica"),
        ({"settings": {"GITHUB_TOKEN": "in-plain-sight"}}, "GITHUB_TOKEN"),
        ({"environments": {"acme/api": {"command": "make"}}}, "command"),
        ({"environments": {"acme/api": {"scope": "never"}}}, "scope"),
        ({"environments": {"acme/api": {"image": "node 22"}}}, "acme.{1,2}api.image"),
        ({"runs": {"allowedImages": ["*/node:22"]}}, "allowedImages"),
        ({"workers": {"pools": {"general": {"queues": ["repos", "forge"]}}}}, "serves the queue summaries"),
        ({"ingress": {"enabled": True}}, "ingress.host is not set"),
    ],
)
def test_mistaken_values_are_refused(cluster, values, complaint):
    with pytest.raises(RuntimeError, match=complaint):
        cluster.helm("template", values=values)
