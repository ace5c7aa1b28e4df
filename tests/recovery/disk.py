"""A small file system that a test can fill."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rig import run
from rig.namespaces import keep_mounts_private


class Disk:
    def __init__(self, path: Path, megabytes: int) -> None:
        self.path = path
        self.megabytes = megabytes

    def fill(self, leaving: int = 0) -> None:
        """Takes all the room but `leaving` bytes."""
        with (self.path / "ballast").open("ab", buffering=0) as ballast:
            try:
                for _ in range(self.megabytes + 2):
                    ballast.write(bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
            else:
                raise AssertionError(f"{self.path} took more than its {self.megabytes} MB")
            ballast.truncate(os.fstat(ballast.fileno()).st_size - leaving)

    def make_room(self) -> None:
        (self.path / "ballast").unlink()


@contextmanager
def small_disk(megabytes: int) -> Iterator[Disk]:
    """Only processes that are started afterwards see it. Postgres's own account can enter it."""
    keep_mounts_private()
    with tempfile.TemporaryDirectory(prefix="planloop-disk-") as folder:
        run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=755", "tmpfs", folder], Path("/"))
        try:
            yield Disk(Path(folder), megabytes)
        finally:
            run(["umount", "--lazy", folder], Path("/"))
