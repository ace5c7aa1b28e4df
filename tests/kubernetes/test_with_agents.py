"""An operator adds coding agents to the release, and the real Codex works in a repository's own image.

Of the three agents, it starts soonest. This changes the release for good, so the file's name puts it last.
"""

import json
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from agents.search import MODEL_KEY, PLANTED, files_in, values_in, variables_and_arguments
from agents.work import ADD_OPTION, ADD_TEST, PATIENCE, shell, tool
from rig import checked, wait_for

from . import images
from .cluster import manifest
from .release import NAMESPACE, RUNS

REPO = "test/agent"
MODEL = "openai-responses/scripted"
QUESTION, ANSWER = "Should the README show the option too?", "Yes, in one sentence at its end."
LOOK_AROUND = """
echo "$PLANTED" > "$HOME/planted"
echo "Factors of $(factor 91), $(command -v node || echo without) Node"
touch /opt/planloop-agent/bin/mine
"""
AGENT_IMAGES = {
    "codex": f"{images.CODEX}:{images.TAG}",
    "no-folder": f"{images.PAUSE}:{images.TAG}",
    "misnamed": "localhost/Not-An-Agent",
}


@pytest.fixture(scope="module", autouse=True)
def with_agents(release):
    release.cluster.create(NAMESPACE, manifest("Secret", "provider", stringData={"key": MODEL_KEY}))
    model = {"id": MODEL, "base_url": f"{release.standins.url}/v1", "key_env": "PROVIDER_KEY"}
    agent = {"kind": "codex", "model": "other", "env": {"PLANTED": PLANTED}, "silence_seconds": PATIENCE}
    values = {
        "config": {
            "models": {"other": model | {"context_tokens": 200_000, "price": [1, 5]}},
            "agents": {name: agent | {"image": image} for name, image in AGENT_IMAGES.items()},
        },
        "secretRefs": {"PROVIDER_KEY": {"name": "provider", "key": "key"}},
        "environments": {REPO: {"image": f"{images.TOOLCHAIN}:{images.TAG}", "agent": "codex"}},
        "runs": {"memory": "2Gi"},
    }
    release.upgrade(values)


@pytest.fixture(scope="module", autouse=True)
def without_agent(release, with_agents):
    """Tasks that fail during the first test, by their agent."""
    tasks = {}
    for agent in "no-folder", "misnamed":
        release.standins.create_repo(f"test/{agent}")
        tasks[agent] = release.api.approved_task(f"test/{agent}", start=False)["id"]
        release.api.post(f"/tasks/{tasks[agent]}/start", {"agent": agent})
    return tasks


def test_it_ticks_asks_and_goes_on_to_a_proved_pull_request_with_no_key(release):
    api, standins = release.api, release.standins

    def calls():
        return [request for request in standins.model_requests() if request["role"] == "agent"]

    standins.script(
        "agent", shell(ADD_OPTION), tool("complete_step", step_number=1), tool("ask_user", question=QUESTION)
    )
    task = release.start(REPO)
    asking = api.wait_for_task(task, "waiting_input", timeout=PATIENCE)
    assert (asking["agent"], asking["steps_completed"], asking["question"]["text"]) == ("codex", 1, QUESTION)

    before = len(calls())
    summary = {"text": "I added the option.", "hold": True}
    standins.script("agent", shell(ADD_TEST, LOOK_AROUND), tool("complete_step", step_number=2), summary)
    api.post(f"/tasks/{task}/answer", {"text": ANSWER})
    api.wait_for_task(task, "implementing", lambda _: len(calls()) >= before + 3, PATIENCE)
    opening, after_looking, _ = calls()[before:]
    assert ANSWER in json.dumps(opening["body"])
    assert "Factors of 91: 7 13, without Node" in results(after_looking)
    assert "Read-only file system" in results(after_looking)

    found = values_in_job(release, task)
    standins.control("/model/release")
    assert found == {"objects": set(), "files": {PLANTED}, "processes": {PLANTED}}

    assert release.proved(task)["steps_completed"] == 2
    progress = api.get(f"/tasks/{task}/progress")
    implementer = {"agent": "codex", "kind": "codex", "model_id": MODEL}
    runs = [(run["outcome"], run["implementer"]) for run in progress["runs"]]
    assert runs == [("question", implementer), ("delivered", implementer)]
    assert progress["usage"]["cost"] > 0
    diff = api.get(f"/tasks/{task}/diff")["diff"]
    assert [line[6:] for line in diff.splitlines() if line.startswith("+++ ")] == ["README.md", "greet.sh", "test.sh"]


def test_an_image_that_gives_no_agent_ends_the_run_with_that_cause(release, without_agent):
    reasons = {agent: release.failure(task) for agent, task in without_agent.items()}
    assert "/opt/planloop-agent" in reasons["no-folder"]
    assert "The image localhost/Not-An-Agent cannot be used (InvalidImageName)" in reasons["misnamed"]


def test_the_checks_start_each_agent_in_a_trial_job(release):
    checks = {each["part"]: each for each in checked(release.api.http.get("/admin/checks", timeout=PATIENCE))["items"]}
    assert {part for part, check in checks.items() if not check["ok"]} == {"agent no-folder", "agent misnamed"}
    assert checks.keys() >= {"agent codex", "model other"}
    assert "/opt/planloop-agent" in checks["agent no-folder"]["detail"]
    assert "Not-An-Agent" in checks["agent misnamed"]["detail"]
    wait_for("the trials' Jobs to go", lambda: not release.cluster.items(RUNS, "jobs,pods,secrets"), interval=0.5)


def results(request):
    return "\n".join(result["text"] for message in request["messages"] for result in message["results"])


def values_in_job(release, task):
    """Searches from the node, which sees more than the agent could."""
    objects = release.objects(task)
    assert {each["kind"] for each in objects} == {"Job", "Pod", "Secret"}
    (pod,) = [each["metadata"]["uid"] for each in objects if each["kind"] == "Pod"]
    volumes = release.cluster.folder / "kubelet/pods" / pod / "volumes/kubernetes.io~empty-dir"
    return {
        "objects": values_in([json.dumps(objects).encode()]),
        "files": values_in(content for name in ("work", "tmp") for content in files_in(volumes / name)),
        "processes": values_in(variables_and_arguments(processes_of(pod))),
    }


def processes_of(pod):
    for process in psutil.Process().children(recursive=True):
        with suppress(OSError):
            if f"/pods/{pod}/" in Path(f"/proc/{process.pid}/mountinfo").read_text():
                yield process
