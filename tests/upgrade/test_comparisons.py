"""The comparisons can fail: each is given release 1's own files with one thing broken, or one thing added."""

import pytest

from rig.values import lost_values

from .names import lost_from_help, lost_from_openapi, lost_from_tools
from .release import RELEASES, Release

FIRST = Release(RELEASES / "1")


def schema(document, name):
    return document["components"]["schemas"][name]


def list_tasks(document):
    return document["paths"]["/api/v1/tasks"]["get"]


@pytest.mark.parametrize(
    ("new", "report"),
    [
        ({"steps": [{"done": True, "id": 7}], "error": None, "more": 1}, []),
        ({"steps": [{"done": True}]}, ["task.error is gone"]),
        ({"steps": [], "error": None}, ["task.steps had 1 items, and has 0"]),
        ({"steps": [{"done": 1}], "error": None}, ["task.steps[0].done was true, and is 1"]),
        ({"steps": [{"done": True}], "error": ""}, ['task.error was null, and is ""']),
    ],
)
def test_values(new, report):
    assert list(lost_values({"steps": [{"done": True}], "error": None}, new, "task")) == report


@pytest.mark.parametrize(
    ("edit", "report"),
    [
        (lambda new: new["paths"].pop("/api/v1/inbox"), "GET /api/v1/inbox is gone"),
        (lambda new: new["paths"]["/api/v1/conversations/{id}"].pop("patch"), "PATCH /api/v1/conversations/{id} is"),
        (lambda new: list_tasks(new)["parameters"].pop(0), "query:repo is gone"),
        (lambda new: list_tasks(new)["parameters"][0].update(required=True), "query:repo is newly required"),
        (lambda new: list_tasks(new)["responses"].pop("200"), ".200 is gone"),
        (lambda new: schema(new, "Approval")["properties"].pop("start"), "json.start is gone"),
        (lambda new: schema(new, "Approval")["required"].append("start"), "json.start is newly required"),
        (lambda new: schema(new, "Approval")["properties"]["start"].update(type="boolean"), "can no longer be null"),
        (lambda new: schema(new, "Question")["properties"].pop("options"), "question.options is gone"),
        (lambda new: schema(new, "Task")["required"].remove("plan_text"), "<task_updated>.task.plan_text is no longer"),
        (lambda new: schema(new, "Task")["properties"]["title"].update(type=["string", "null"]), "can now be null"),
        (lambda new: schema(new, "RunOutcome")["enum"].remove("budget"), "outcome has lost the value budget"),
        (lambda new: schema(new, "EventBody")["oneOf"].pop(), "items[]<notice> is gone"),
        (lambda new: schema(new, "Delta")["required"].remove("offset"), "Frame<delta>.offset is no longer required"),
        (lambda new: new["components"]["schemas"].pop("Worker"), "the schema Worker is gone"),
    ],
)
def test_a_break_in_the_api_is_found(edit, report):
    new = FIRST.read_json("openapi.json")
    edit(new)

    assert report in "\n".join(lost_from_openapi(FIRST.read_json("openapi.json"), new))


def test_additions_to_the_api_pass():
    new = FIRST.read_json("openapi.json")
    schema(new, "Question")["properties"]["id"] = {"type": "string"}
    schema(new, "Question")["required"].append("id")
    schema(new, "TaskText")["properties"]["about"] = {"properties": {"id": {"type": "string"}}, "required": ["id"]}
    schema(new, "TaskStatus")["enum"].append("paused")
    schema(new, "EventBody")["oneOf"].insert(0, {"properties": {"type": {"enum": ["paused"]}}})

    assert list(lost_from_openapi(FIRST.read_json("openapi.json"), new)) == []


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [
        ("planloop token link", "planloop token url", "`planloop token link` is gone"),
        ("--demo", "--sample", "`planloop up` has lost --demo"),
        ("<PLANLOOP_MAX_RUNS>", "<PLANLOOP_SLOTS>", "`planloop` has lost PLANLOOP_MAX_RUNS for --max-runs"),
        ("required, preferred, off", "required, off", "`planloop` has lost --sandbox=preferred"),
    ],
)
def test_a_break_in_the_command_line_is_found(old, new, report):
    texts = FIRST.read_json("help.json.xz")
    edited = {command.replace(old, new): text.replace(old, new) for command, text in texts.items()}

    assert list(lost_from_help(texts, edited)) == [report]


def test_a_break_in_the_tools_is_found():
    tools = {tool["name"]: tool for tool in FIRST.read_json("mcp-tools.json")}
    del tools["delete_plan"]
    del tools["update_plan"]["inputSchema"]["properties"]["title"]
    tools["start_step"]["inputSchema"]["properties"]["why"] = {"type": "string"}
    tools["start_step"]["inputSchema"]["required"].append("why")

    assert sorted(lost_from_tools(FIRST.read_json("mcp-tools.json"), list(tools.values()))) == [
        "start_step inputSchema.why is newly required",
        "the tool delete_plan is gone",
        "update_plan inputSchema.title is gone",
    ]
