"""What a run, a worker and a gateway hold, and what they do not."""

import json

import pytest

from rig import ADMIN_TOKEN

from .network import HOST
from .release import NAME, NAMESPACE, RUNS, bash
from .stores import PASSWORD

LOOK_AROUND = r"""
id; env; cat /proc/$PPID/environ
git config --list; echo "remotes: [$(git remote)]"
cat /proc/mounts
ls -A /var/run/secrets /run/secrets /var/cache/planloop /etc/planloop
echo looked around $((6 * 7)); sleep 120
"""


def test_a_run_finds_no_credential(release):
    task = release.start("test/look-around", bash(LOOK_AROUND))
    release.wait_for_log(task, "looked around 42")
    log, objects = release.api.task_log(task), release.objects(task)
    release.api.post(f"/tasks/{task}/cancel")

    # Each part of the command printed something.
    for line in ["uid=65532 gid=65532", "HOME=/work/home", "environ: Permission denied", "user.name=", "remotes: []"]:
        assert line in log
    mounts = {fields[1]: fields[3] for fields in map(str.split, log.splitlines()) if fields[-2:] == ["0", "0"]}
    assert (mounts["/"][:2], mounts["/work"][:2]) == ("ro", "rw")
    assert not [path for path in mounts if "secret" in path]
    assert log.count("No such file or directory") == 4

    for secret in ["test-model-key", "test-forge-token", ADMIN_TOKEN, PASSWORD, f"@{HOST}", "postgres://", "redis://"]:
        assert secret not in log + json.dumps(objects)
    assert [list(each["data"]) for each in objects if each["kind"] == "Secret"] == [["token"]]

    (policy,) = release.cluster.items(RUNS, "networkpolicies")
    (pod,) = [each for each in objects if each["kind"] == "Pod"]
    assert policy["spec"]["podSelector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()


def test_the_runs_namespace_admits_only_restricted_pods(release):
    with pytest.raises(RuntimeError, match='violates PodSecurity "restricted'):
        release.cluster.kubectl(RUNS, "run", "plain", "--image", "localhost/pause:test", "--dry-run=server")


def test_the_workers_account_has_the_charts_role_and_cannot_read_secrets(release):
    kubectl, account = release.cluster.kubectl, f"--as=system:serviceaccount:{NAMESPACE}:{NAME}-runs"

    def rights(namespace):
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview"}
        asked = json.dumps(review | {"spec": {"namespace": namespace}})
        answer = kubectl(namespace, account, "create", "--validate=false", "-f", "-", "-o", "json", text=asked)
        rules = json.loads(answer)["status"]["resourceRules"]
        granted = {f"{verb} {kind}" for rule in rules for verb in rule["verbs"] for kind in rule["resources"]}
        return {right for right in granted if "selfsubject" not in right}

    assert rights(RUNS) == {"create jobs", "get jobs", "delete jobs", "create secrets", "list pods", "list events"}
    assert rights(NAMESPACE) == set()
    for namespace in (NAMESPACE, RUNS):
        with pytest.raises(RuntimeError, match="Forbidden"):
            kubectl(namespace, account, "get", "secrets")


@pytest.mark.parametrize(
    ("component", "expected"),
    [
        ("gateway", ["admin-token", "writable-warm-cache"]),
        ("worker-general", ["forge-token", "writable-cache", "writable-warm-cache"]),
        ("worker-runs", ["forge-token", "writable-cache", "writable-warm-cache", "cluster-token"]),
    ],
)
def test_each_role_holds_only_what_it_needs(release, component, expected):
    script = """
    [ -z "$PLANLOOP_ADMIN_TOKEN" ] || echo admin-token
    [ -z "$GITHUB_TOKEN" ] || echo forge-token
    ! touch "$PLANLOOP_CACHE_DIR" || echo writable-cache
    ! touch "$PLANLOOP_CACHE_DIR/.warm" || echo writable-warm-cache
    [ ! -e /var/run/secrets/kubernetes.io/serviceaccount/token ] || echo cluster-token
    """
    assert release.inside(component, "sh", "-c", script).split() == expected


def test_the_commands_that_helm_prints_work(release):
    assert "http://localhost:8080/sign-in#code=" in release.inside("gateway", "planloop", "token", "link")
    assert f"Runs are Kubernetes Jobs in the namespace {RUNS}." in release.inside("gateway", "planloop", "doctor")
