"""A network with no way out, for the tests and all that they start."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

# The node's address on its bridge, at which Pods reach the stores and the stand-ins.
HOST = "10.88.0.1"

CLONE_NEWNET = 0x40000000


@contextmanager
def private_network() -> Iterator[None]:
    """Moves the calling thread into a new network namespace, and back afterwards."""
    libc = ctypes.CDLL(None, use_errno=True)

    def require(status: int) -> None:
        if status != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    with open("/proc/thread-self/ns/net") as original:
        require(libc.unshare(CLONE_NEWNET))
        try:
            yield
        finally:
            require(libc.setns(original.fileno(), CLONE_NEWNET))
