"""The outcome of a run."""

from dataclasses import dataclass, field

SHOWN_BREACHES = 10


@dataclass
class Report:
    figures: dict[str, object] = field(default_factory=dict)
    # By guarantee. An empty list means that it held.
    breaches: dict[str, list[str]] = field(default_factory=dict)
    # Limits on time, kept apart because a busy machine can break them.
    delays: dict[str, list[str]] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not any((self.breaches | self.delays).values())

    def __str__(self) -> str:
        lines = [f"{name}: {value}" for name, value in self.figures.items()] + [""]
        for guarantee, found in (self.breaches | self.delays).items():
            lines.append(f"FAILED  {guarantee} ({len(found)})" if found else f"ok      {guarantee}")
            lines += [f"          {breach[:600]}" for breach in found[:SHOWN_BREACHES]]
        return "\n".join(lines)
