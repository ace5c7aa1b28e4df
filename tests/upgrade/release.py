"""One release's recording, in `releases/<name>/`. The files that end in `.xz` can be read with `xzless`."""

import json
import lzma
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from rig import Json

RELEASES = Path(__file__).parent / "releases"
MIGRATIONS = Path(__file__).resolve().parents[2] / "migrations"


@dataclass
class Case:
    """A conversation with a repository of its own, left in the state that its name gives."""

    name: str
    user: str
    conversation: str
    session: str | None = None
    task: str | None = None
    #: Whether its session or task has yet to reach a merge.
    unfinished: bool = True
    #: Files, with their text, that its branch must have in the end.
    kept: dict[str, str] = field(default_factory=dict)
    #: What a run was asked for and has not delivered.
    unanswered: list[str] = field(default_factory=list)

    @property
    def repo(self) -> str:
        return f"acme/{self.name}"


@dataclass(frozen=True)
class Release:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def cases(self) -> list[Case]:
        return [Case(**case) for case in self.read_json("manifest.json")["cases"]]

    @property
    def tokens(self) -> dict[str, str]:
        """By user. They open nothing but the recorded database."""
        return dict(self.read_json("manifest.json")["tokens"])

    @property
    def stopped_at(self) -> datetime:
        return datetime.fromisoformat(self.read_json("manifest.json")["stopped_at"])

    def read(self, name: str) -> bytes:
        content = (self.folder / name).read_bytes()
        return lzma.decompress(content) if name.endswith(".xz") else content

    def read_json(self, name: str) -> Json:
        return json.loads(self.read(name))

    def write(self, name: str, content: bytes) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(lzma.compress(content) if name.endswith(".xz") else content)

    def write_json(self, name: str, value: Json) -> None:
        self.write(name, f"{json.dumps(value, indent=2, ensure_ascii=False)}\n".encode())


def releases() -> list[Release]:
    return [Release(folder) for folder in sorted(RELEASES.iterdir()) if folder.is_dir()]
