"""Records what the build in PLANLOOP_BIN_DIR stores and offers, as `releases/<name>/`.

Run it in `tests/` with the release's own binaries, and commit the folder. A committed recording is never changed.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from rig import ADMIN_TOKEN, Json, binary

from . import cache, database, forge, interface, scenes
from .answers import UNRECORDED, Survey
from .installation import Installation
from .release import RELEASES, Release
from .schemas import Shape
from .stage import RUN_ROUNDS, Stage

SETTINGS = {
    "PLANLOOP_RUN_ROUNDS": str(RUN_ROUNDS),
    # Checks stay pending until a scene reports one.
    "PLANLOOP_CHECKS_WAIT_SECONDS": "3600",
    "PLANLOOP_SETTLE_SECONDS": "1",
    "PLANLOOP_RETRY_SECONDS": "0",
    "PLANLOOP_NOTIFY_HOSTS": "127.0.0.1",
    "PLANLOOP_MODEL_PRICE": "3,15",
}

#: Each value of these enums must be in the recording, as the field at that path in that route's answers.
STATES = {
    "SessionStatus": ("/sessions/{id}", "status"),
    "Phase": ("/sessions/{id}", "phase"),
    "TaskStatus": ("/tasks/{id}", "status"),
    "QuestionKind": ("/tasks/{id}", "question.kind"),
    "RunKind": ("/tasks/{id}/progress", "runs.kind"),
    "RunState": ("/tasks/{id}/progress", "runs.state"),
    "ProofState": ("/tasks/{id}", "proof"),
    "InboxKind": ("/inbox", "items.kind"),
    "EventBody": ("/conversations/{id}/events", "items.type"),
}
#: A proof is not listed among its task's runs. `ProofState` stands for it.
UNLISTED = {"RunKind": {"prove"}}


def record_stores(release: Release, folder: Path) -> None:
    with Installation(folder) as installation:
        server = installation.start("up", **SETTINGS)
        tokens = {"admin": ADMIN_TOKEN, scenes.MEMBER: server.create_token(scenes.MEMBER)}
        with server.api() as admin, server.api(tokens[scenes.MEMBER]) as member:
            stage = Stage(installation.standins, {"admin": admin, scenes.MEMBER: member})
            scenes.play(stage)
        server.stop()

        cases = [asdict(case) for case in stage.cases]
        stopped_at = datetime.now(UTC).isoformat()
        release.write_json("manifest.json", {"stopped_at": stopped_at, "tokens": tokens, "cases": cases})
        release.write("database.sql.xz", database.dump(installation.database_url, folder).encode())
        release.write_json("migrations.json", database.migration_checksums(installation.database_url))
        release.write("cache.tar.xz", cache.pack(folder / "data"))
        forge.save(installation.standins, [case.repo for case in stage.cases], release)


def record_answers(release: Release, folder: Path) -> None:
    """Asks a restored copy, as the tests will."""
    with Installation(folder) as installation:
        installation.load(release)
        server = installation.start_at_rest()
        answers = []
        for user, token in release.tokens.items():
            with server.api(token) as api:
                answers += Survey(user, api).everything([scenes.CHECKLIST])

        release.write_json("answers.json.xz", answers)
        release.write_json("mcp-tools.json", interface.mcp_tools(server))
        release.write_json("openapi.json", interface.openapi(folder))
        release.write_json("help.json.xz", interface.help_texts(folder))


def gaps(release: Release) -> Iterator[str]:
    """The release's routes and states that the survey or the scenes have yet to learn of."""
    document, answers = release.read_json("openapi.json"), release.read_json("answers.json.xz")
    answered = [each for each in answers if each["answer"]["status"] == 200]
    routes = {path.removeprefix("/api/v1") for path, methods in document["paths"].items() if "get" in methods}
    for route in sorted(routes - UNRECORDED - {each["route"] for each in answered}):
        yield f"GET {route} was not answered"

    for name, (route, path) in STATES.items():
        fields = Shape(document["components"]["schemas"][name], document).fields
        wanted = fields[""].values.union(*(found.values for at, found in fields.items() if at.endswith(">.type")))
        bodies = [each["answer"]["body"] for each in answered if each["route"] == route]
        for value in sorted(wanted - UNLISTED.get(name, set()) - set(values_at(bodies, path.split(".")))):
            yield f"no scene leaves the {name} {value}"


def values_at(value: Json, path: list[str]) -> Iterator[Json]:
    if isinstance(value, list):
        for item in value:
            yield from values_at(item, path)
    elif not path:
        yield value
    elif value is not None:
        yield from values_at(value[path[0]], path[1:])


def local_paths(release: Release, *folders: Path) -> Iterator[str]:
    for file in filter(Path.is_file, release.folder.rglob("*")):
        name = str(file.relative_to(release.folder))
        yield from (f"{name} names {folder}" for folder in folders if bytes(folder) in release.read(name))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m upgrade.record", description=__doc__)
    parser.add_argument("name", help="the release's name")
    target = RELEASES / parser.parse_args().name
    if target.exists():
        parser.error(f"{target} exists")

    with tempfile.TemporaryDirectory(prefix="planloop-record-") as temporary:
        folder = Path(temporary)
        release = Release(folder / "release")
        record_stores(release, folder / "played")
        record_answers(release, folder / "restored")
        if problems := [*gaps(release), *local_paths(release, folder, binary("planloop").parent)]:
            raise SystemExit("\n".join(problems))
        shutil.copytree(release.folder, target)
    print(f"Recorded {target}")


if __name__ == "__main__":
    main()
