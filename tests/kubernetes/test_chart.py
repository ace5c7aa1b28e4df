"""The chart as Helm and the API server see it."""

import json
import tomllib
from collections import Counter

import pytest

from rig import Planloop, run

AUTOSCALING = {"autoscaling": {"enabled": True}}
CONFIG = {
    "default_agent": "claude",
    "models": {
        "quick": {"id": "anthropic/claude-haiku-5-5", "price": [0.25, 5], "vision": False},
        "gpt-6.2": {
            "id": "openai-responses/gpt-6.2-sol",
            "base_url": "http://127.0.0.1:1/v1",
            "key_env": "CODEX_KEY",
            "headers_env": "CODEX_HEADERS",
            "price": "1,5",
            "context_tokens": 2_000_000,
            "max_output_tokens": 32_000,
            "timeout_seconds": 600,
            "options": {"seed": 1, "top_p": 0.5, "metadata": {"a.b": ['"<$(HOME)>"\n', {"deep": 10_000_000}]}},
        },
    },
    "agents": {
        "claude": {"kind": "claude-code", "image": "registry.example/claude:1", "silence_seconds": 300},
        "codex": {"kind": "codex", "model": "gpt-6.2"},
        "own": {"kind": "acp", "command": ["own", "--acp"], "env": {"URL": "{{url}}/v1"}, "own_files": [".own/**"]},
    },
    "roles": {"consent": "quick", "summary": "quick"},
}
EVERYTHING = {
    "image": {"repository": "registry.example/planloop", "tag": "1", "pullSecrets": ["first", "second"]},
    "secretRefs": {
        "DATABASE_URL": {"name": "postgres-app", "key": "uri"},
        "CODEX_KEY": {"name": "ai", "key": "key"},
        "PLANLOOP_OIDC_CLIENT_SECRET": {"name": "login", "key": "secret"},
    },
    "signIn": {
        "allowedUsers": ["ada", "acme/*", "@acme.example"],
        "forge": {"clientId": "on-the-forge"},
        "oidc": {"issuer": "http://127.0.0.1:1/realms/acme", "clientId": "at-the-provider"},
    },
    "repoAccess": "forge",
    "retentionDays": 90,
    "config": CONFIG,
    "notifyHosts": ["ntfy.tools.svc", "10.1.2.3:8080"],
    "settings": {
        "PLANLOOP_RUN_TOKENS": 30_000_000,
        "PLANLOOP_MODEL_OPTIONS": {"seed": 1},
        "PLANLOOP_MODEL_VISION": False,
        "PLANLOOP_AUTO_START": True,
    },
    "environments": {
        "acme/*": {"image": "node:22", "setup": "npm ci", "env": {"TZ": "UTC"}, "approvals": 2},
        "acme/web": {"verify": ["npm test"], "cache_key": ["package-lock.json"], "scope": "ask", "agent": "codex"},
        "acme/api": {"commit_message": "feat: {subject}\n\nSigned-off-by: {author}", "pull_title": "feat: {title}"},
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
    objects = dry_run({})
    kinds = Counter(each["kind"] for each in objects)
    assert (kinds["Deployment"], kinds["NetworkPolicy"], kinds["PersistentVolumeClaim"]) == (3, 1, 1)
    assert not kinds.keys() & {"HorizontalPodAutoscaler", "Ingress", "ClusterRole", "Secret"}
    assert [name for name in variables(objects, "dry-planloop-gateway") if "_CLIENT_" in name] == []


def test_so_does_everything_switched_on(dry_run):
    objects = dry_run(EVERYTHING)
    kinds = Counter(each["kind"] for each in objects)
    assert (kinds["Deployment"], kinds["HorizontalPodAutoscaler"], kinds["Ingress"]) == (4, 3, 1)
    expected = {
        "CODEX_HEADERS": {"secretKeyRef": {"name": "planloop", "key": "CODEX_HEADERS", "optional": False}},
        "CODEX_KEY": {"secretKeyRef": {"name": "ai", "key": "key"}},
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
    for role in "gateway", "worker-forge":
        found = variables(objects, f"dry-planloop-{role}")
        assert found["PLANLOOP_NOTIFY_HOSTS"] == "ntfy.tools.svc,10.1.2.3:8080"
        assert found["PLANLOOP_MODEL_VISION"] == "false"

    gateway = variables(objects, "dry-planloop-gateway")
    sign_in = {
        "PLANLOOP_ALLOWED_USERS": "ada,acme/*,@acme.example",
        "PLANLOOP_OAUTH_CLIENT_ID": "on-the-forge",
        "PLANLOOP_OAUTH_CLIENT_SECRET": {
            "secretKeyRef": {"name": "planloop", "key": "PLANLOOP_OAUTH_CLIENT_SECRET", "optional": False}
        },
        "PLANLOOP_OIDC_ISSUER": "http://127.0.0.1:1/realms/acme",
        "PLANLOOP_OIDC_CLIENT_ID": "at-the-provider",
        "PLANLOOP_OIDC_CLIENT_SECRET": {"secretKeyRef": {"name": "login", "key": "secret"}},
    }
    assert {name: gateway.get(name) for name in sign_in} == sign_in
    assert gateway["PLANLOOP_REPO_ACCESS"] == "forge"
    for pool in "repos", "forge", "runs":
        found = variables(objects, f"dry-planloop-worker-{pool}")
        assert (found["PLANLOOP_REPO_ACCESS"], found["PLANLOOP_RETENTION_DAYS"]) == ("forge", "90")
        assert not found.keys() & sign_in.keys()
    # No policy keeps a gateway from the providers.
    assert [each["metadata"]["namespace"] for each in objects if each["kind"] == "NetworkPolicy"] == ["dry-runs"]


def test_planloop_starts_with_the_files_that_the_chart_writes(dry_run, tmp_path):
    objects = dry_run(EVERYTHING)
    maps = [each["data"] for each in objects if each["kind"] == "ConfigMap"]
    files = {name: text for data in maps for name, text in data.items()}
    for name in "config", "environments":
        written = tomllib.loads(files[f"{name}.toml"])
        # As text, since 1 == 1.0.
        assert json.dumps(written, sort_keys=True) == json.dumps(EVERYTHING[name], sort_keys=True)

    for name, text in files.items():
        (tmp_path / name).write_text(text)
    given = variables(objects, "dry-planloop-gateway")
    names = ["ALLOWED_USERS", "REPO_ACCESS", "OAUTH_CLIENT_ID", "OIDC_ISSUER", "OIDC_CLIENT_ID"]
    settings = {f"PLANLOOP_{name}": given[f"PLANLOOP_{name}"] for name in names} | {
        "PLANLOOP_OAUTH_CLIENT_SECRET": "made-up",
        "PLANLOOP_OIDC_CLIENT_SECRET": "made-up",
        "GITHUB_SERVER_URL": "http://127.0.0.1:1",
        "PLANLOOP_CONFIG": "config.toml",
        "PLANLOOP_ENVIRONMENTS": "environments.toml",
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:1",
        "ANTHROPIC_API_KEY": "made-up",
        "GITHUB_API_URL": "http://127.0.0.1:1",
        "GITHUB_TOKEN": "made-up",
        "CODEX_KEY": "made-up",
        "CODEX_HEADERS": '{"x-team": "tools"}',
    }
    with Planloop.up(tmp_path, settings) as server, server.api() as api:
        agents = {agent["name"]: (agent["model"], agent["default"]) for agent in api.get("/agents")["items"]}
        assert [provider["name"] for provider in api.get("/sign-in/providers")["items"]] == ["forge", "oidc"]
    assert agents == {
        "builtin": ("default", False),
        "claude": ("default", True),
        "codex": ("gpt-6.2", False),
        "own": ("default", False),
    }


def test_another_configuration_replaces_every_pod(cluster):
    def checksums(roles):
        rendered = cluster.helm("template", values={"config": CONFIG | {"roles": roles}})
        return [line for line in rendered.splitlines() if "planloop/config:" in line]

    before, after = checksums({}), checksums({"chat": "quick"})
    assert [old != new for old, new in zip(before, after, strict=True)] == [True] * 3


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
        ({"secretRefs": {"DATABASE_URI": {"name": "postgres-app", "key": "uri"}}}, "secretRefs has DATABASE_URI"),
        ({"config": {"agents": {"claude": {"kind": "claude"}}}}, "claude.kind"),
        ({"config": {"models": {"own": {"id": "openai/own", "key": "in-plain-sight"}}}}, r"\bkey\b.* not allowed"),
        ({"config": {"models": {"own": {"id": "openai/own", "key_env": "GITHUB_TOKEN"}}}}, "key_env"),
        ({"config": CONFIG, "gateway": {"settings": {"CODEX_KEY": "in-plain-sight"}}}, "CODEX_KEY is a model's secret"),
        ({"environments": {"acme/api": {"approvals": 3}}}, "approvals"),
        ({"settings": {"PLANLOOP_OIDC_CLIENT_SECRET": "in-plain-sight"}}, "PLANLOOP_OIDC_CLIENT_SECRET"),
        ({"gateway": {"settings": {"PLANLOOP_REPO_ACCESS": "forge"}}}, "belongs in repoAccess"),
        ({"repoAccess": "forge"}, "signIn.forge.clientId is not set"),
        ({"signIn": {"oidc": {"clientId": "planloop"}}}, "signIn.oidc.issuer is not set"),
        ({"notifyHosts": ["http://ntfy.tools.svc"]}, "notifyHosts"),
        ({"runs": {"allowedImages": ["*/node:22"]}}, "allowedImages"),
        ({"workers": {"pools": {"general": {"queues": ["repos", "forge"]}}}}, "serves the queue summaries"),
        ({"ingress": {"enabled": True}}, "ingress.host is not set"),
    ],
)
def test_mistaken_values_are_refused(cluster, values, complaint):
    with pytest.raises(RuntimeError, match=complaint):
        cluster.helm("template", values=values)
