"""Parts of the stand-in model's scripts."""

from .api import Json


def call(name: str, **arguments: Json) -> Json:
    return {"name": name, "input": arguments}


def edit(path: str, old: str, new: str) -> Json:
    return call("Edit", file_path=path, old_string=old, new_string=new)


def insert(path: str, text: str, before: str) -> Json:
    return edit(path, before, text + before)


def planned_step(description: str, path: str, line: int, quote: str) -> Json:
    return {
        "description": description,
        "files": [{"path": path, "action": "modify"}],
        "evidence": [{"path": path, "line": line, "quote": quote}],
    }


def worked_step(number: int, *calls: Json) -> Json:
    return {"calls": [call("start_step", step_number=number), *calls, call("complete_step", step_number=number)]}
