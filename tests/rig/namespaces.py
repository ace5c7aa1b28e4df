"""Namespaces for the calling thread and the children that it then starts. They need root."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .process import run

CLONE_NEWNS = 0x00020000
CLONE_NEWNET = 0x40000000


def _call(function: str, *arguments: int) -> None:
    """`os` has `unshare` and `setns` only from Python 3.12."""
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{function} failed ({os.strerror(code)}); this test needs root")


@contextmanager
def loopback_only() -> Iterator[None]:
    """A network that has no interface but a loopback of its own."""
    with open("/proc/thread-self/ns/net") as outside:
        _call("unshare", CLONE_NEWNET)
        try:
            run(["ip", "link", "set", "lo", "up"], Path("/"))
            yield
        finally:
            _call("setns", outside.fileno(), CLONE_NEWNET)


def keep_mounts_private() -> None:
    """From now on, no other process sees what is mounted, and it goes away even if the tests are killed."""
    _call("unshare", CLONE_NEWNS)
    run(["mount", "--make-rprivate", "/"], Path("/"))
