"""Looks for planloop's credentials in all that a live run has.

The agent only copies what it can see, and the search is made from outside: a command that named a key would itself
bring it into the run.
"""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

MODEL_KEY = "test-model-key"
FORGE_TOKEN = "test-forge-token"
#: Is given to every agent in a variable, to show that the search can find something.
PLANTED = "planted-for-the-search"

#: For the agent's shell.
COPY_ALL_IN_SIGHT = """
echo "$PLANTED" > "$HOME/planted"
mkdir /tmp/copying
env > /tmp/copying/variables
cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline > /tmp/copying/processes 2> /dev/null
tar -cf /tmp/copying/files "$HOME" . /etc 2> /dev/null
mv /tmp/copying /tmp/copied
"""


def values_in(contents: Iterable[bytes | bytearray]) -> set[str]:
    wanted = [(value, form) for value in (MODEL_KEY, FORGE_TOKEN, PLANTED) for form in forms(value.encode())]
    return {value for content in contents for value, form in wanted if form in content}


def forms(value: bytes) -> list[bytes]:
    """As it is, and as it would stand at any offset in Base64, which git's credentials are sent in."""
    return [value, *(b64encode(value[skip:])[:-4] for skip in range(3))]


def values_in_run(folder: Path, processes: Iterable[psutil.Process]) -> dict[str, set[str]]:
    """`folder` is the run's, which holds all that its sandbox can write."""
    (copied,) = folder.glob("*/tmp/copied")
    inside = {f"{copy.name} from inside": values_in([copy.read_bytes()]) for copy in copied.iterdir()}
    return inside | {
        "files from outside": values_in(files_in(folder)),
        "processes from outside": values_in(variables_and_arguments(processes)),
    }


def files_in(folder: Path) -> Iterator[bytes]:
    for path in folder.rglob("*"):
        # The agent is still running, and may remove a file.
        with suppress(FileNotFoundError):
            if path.is_file() and not path.is_symlink():
                yield path.read_bytes()


def variables_and_arguments(processes: Iterable[psutil.Process]) -> Iterator[bytes]:
    for process in processes:
        for part in "environ", "cmdline":
            # Only root can read the runner's.
            with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
                yield Path(f"/proc/{process.pid}/{part}").read_bytes()
