"""The commands of "Backup and restore", read from the manual so that the tests run what it says."""

import re
from dataclasses import dataclass
from pathlib import Path

OPERATIONS = Path(__file__).resolve().parents[2] / "docs" / "operations.md"


@dataclass(frozen=True)
class Commands:
    backup: str
    restore: str


def documented() -> dict[str, Commands]:
    """For an `external` and the `private` Postgres."""
    section = OPERATIONS.read_text().partition("\n## Backup and restore\n")[2].partition("\n## ")[0]
    external, private_backup, private_restore = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)
    # The manual has the private commands typed into one shell.
    exports = "".join(re.findall(r"^export .*\n", private_backup, re.MULTILINE))
    return {
        "external": Commands(*external.splitlines()),
        "private": Commands(private_backup, exports + private_restore),
    }
