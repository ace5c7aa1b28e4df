"""Each real agent takes an approved plan to a proved pull request. The model and the forge are stand-ins."""

import json

import pytest

from agents.installation import AGENTS
from agents.search import COPY_ALL_IN_SIGHT, FORGE_TOKEN, PLANTED, values_in, values_in_run
from agents.work import ADD_OPTION, ADD_TEST, PATIENCE, shell, tool
from rig import wait_for
from rig.attachments import NOTE, screenshots_in
from rig.clone import Clone

QUESTION = "Should the README show the option too?"
ANSWER = "Yes, in one sentence at its end."
STEERING = "Use tr, not awk."
SUMMARY = "I added the option, with a test and a line in the README."
COMMIT_WITH_OWN_FILES = """
for folder in .claude .codex .opencode; do mkdir -p $folder && echo Remember > $folder/notes.md; done
git add --all
git -c user.name=Agent -c user.email=agent@example.test commit --quiet --message 'Save my work'
git log -1 --format='Committed by %an'
"""
# The agent runs these itself. The provider would run any other kind.
OWN_TOOLS = {None, "custom", "function", "namespace"}


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_it_is_steered_asks_goes_on_and_never_has_a_credential(agent, work, planloop, tmp_path):
    work.script(
        tool("start_step", step_number=1) | {"hold": True},
        shell(ADD_OPTION, COMMIT_WITH_OWN_FILES, text="Starting with the option itself."),
        tool("complete_step", step_number=1),
        tool("ask_user", question=QUESTION),
        shell("touch after-the-question"),
    )
    work.do("start", agent=agent)
    steer(work, planloop)
    task = work.wait_until_idle()
    assert (task["status"], task["steps_completed"]) == ("waiting_input", 1)
    assert task["question"]["text"] == QUESTION
    assert "Committed by Agent" in results(work.requests("agent")[2])
    assert_steered_once(work)

    before = len(work.requests("agent"))
    work.script(
        shell("sh greet.sh --shout Grace", "cat ~/attachments/sign.txt", text="Trying what I made before."),
        shell(ADD_TEST, COPY_ALL_IN_SIGHT),
        tool("complete_step", step_number=2),
        {"text": SUMMARY, "hold": True},
    )
    work.do("answer", text=ANSWER)
    work.wait_for_calls(before + 4)
    opening, after_trying, *_ = work.requests("agent")[before:]
    assert ANSWER in json.dumps(opening["body"])
    assert STEERING in told(opening)
    assert "HELLO, GRACE!" in results(after_trying)
    assert NOTE in results(after_trying)

    # The run is held, so the log grows as the agent works.
    shown = ["Starting with the option itself.", "git add --all", "complete_step", "Trying what", "--shout Grace"]
    shown += ["Committed by Agent", "HELLO, GRACE!"]
    wait_for(f"the log to show {shown}", lambda: all(text in work.log() for text in shown))

    found = values_in_run(work.run_folder(), work.sandboxed_processes())
    assert list(found.values()) == [{PLANTED}] * 5, found

    planloop.provider.control("/model/release")
    assert_delivered(agent, work, planloop, tmp_path)
    assert [run["outcome"] for run in work.progress()["runs"]] == ["question", "delivered"]


@pytest.mark.parametrize("agent", ["claude-sonnet", "codex-gpt", "opencode-chat", "opencode-responses"])
def test_it_works_with_its_other_kinds_of_model(agent, work, planloop, tmp_path):
    work.script(
        shell(ADD_OPTION, ADD_TEST) | {"hold": True},
        tool("complete_step", step_number=1),
        tool("complete_step", step_number=2),
        {"text": SUMMARY},
    )
    work.do("start", agent=agent)
    steer(work, planloop)
    assert_delivered(agent, work, planloop, tmp_path)
    assert_steered_once(work)


def steer(work, planloop):
    """While the agent waits for its first reply, which is held."""
    work.wait_for_calls(1)
    work.do("steer", text=STEERING)
    planloop.provider.control("/model/release")


def assert_steered_once(work):
    first, *later = [told(request).count(STEERING) for request in work.requests("agent")]
    assert (first, set(later)) == (0, {1})
    assert work.log().count(f"[You say: {STEERING}]") == 1
    assert len(work.progress()["runs"]) == 1


def assert_delivered(agent, work, planloop, folder):
    task = work.api.wait_for_proof(work.id, PATIENCE)
    assert (task["proof"], task["steps_completed"]) == ("passed", 2)
    wait_for("the draft to be ready", lambda: not work.pull()["pull"]["draft"])
    assert SUMMARY in work.pull()["body"]
    assert SUMMARY in work.log()

    clone = Clone(folder, f"{planloop.standins.url}/{work.repo}.git", FORGE_TOKEN)
    clone.check_out(task["branch"])
    assert clone.git("log", "--format=%s", "origin/main..") == task["title"]
    assert clone.git("diff", "--name-only", "origin/main").split() == ["README.md", "greet.sh", "test.sh"]

    opening = work.requests("agent")[0]
    assert NOTE in told(opening)
    assert screenshots_in(opening) == 1

    assert_named(agent, work)
    assert_relayed(agent, work)
    assert any(b"POST /runner/v1/relay/" in stream for stream in work.traffic())
    assert values_in(work.traffic()) == {PLANTED}


def assert_named(agent, work):
    implementer = {"agent": agent, "kind": AGENTS[agent].kind, "model_id": AGENTS[agent].model_id}
    assert work.task()["agent"] == agent
    assert all(run["implementer"] == implementer for run in work.progress()["runs"])
    (line,) = [line for line in work.pull()["body"].splitlines() if "Implemented by" in line]
    assert agent in line
    assert implementer["model_id"] in line


def assert_relayed(agent, work):
    requests = work.requests()
    _, model = AGENTS[agent].model_id.split("/")
    assert {(request["model"], request["refused"]) for request in requests} == {(model, None)}
    for body in (request["body"] for request in requests):
        # Codex offers some tools within its input.
        assert set(tool_types(body, *body.get("input", []))) <= OWN_TOOLS

    progress = work.progress()
    assert sum(run["rounds"] for run in progress["runs"]) == len(requests)
    usage = progress["usage"]
    # The stand-in reports a token for every four bytes of a request.
    assert usage["input_tokens"] == sum(int(request["headers"]["content-length"]) // 4 for request in requests)
    assert usage["output_tokens"] > 0
    assert usage["cost"] == pytest.approx((usage["input_tokens"] + 5 * usage["output_tokens"]) / 1e6, abs=1e-5)


def tool_types(*holders):
    for holder in holders:
        for offered in holder.get("tools", []):
            yield offered.get("type")
            yield from tool_types(offered)


def told(request):
    return "\n".join(message["text"] for message in request["messages"] if message["role"] == "user")


def results(request):
    return "\n".join(result["text"] for message in request["messages"] for result in message["results"])
