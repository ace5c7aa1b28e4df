"""What the measures of one run share."""

import itertools
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp

from rig import Standins
from rig.stores import Stores


@dataclass
class Setting:
    folder: Path
    stores: Stores
    # With the control routes. The comparisons with the baseline start a model without them.
    standins: Standins
    http: aiohttp.ClientSession
    quick: bool
    baseline: Path | None
    # An earlier release's binary.
    earlier: Path | None
    corpus: Path
    numbers: "itertools.count[int]" = field(default_factory=itertools.count)

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def installation(self) -> tuple[Path, dict[str, str]]:
        """A folder and the settings for a planloop with a database of its own."""
        name = f"installation_{next(self.numbers)}"
        return self.folder / name, self.standins.settings() | self.stores.new_database(name)
