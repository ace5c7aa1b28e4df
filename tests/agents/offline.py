"""Runs a command in a network namespace of its own, from which it reaches only the given servers."""

import socket
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from subprocess import DEVNULL

from rig import run
from rig.recorder import Recorder

#: Opens the ports inside, hands their sockets out to be served, and becomes the shell.
ENTRY = """
import os, socket, sys
channel, script, *ports = sys.argv[1:]
listeners = [socket.create_server(("127.0.0.1", int(port))) for port in ports]
with socket.socket(fileno=int(channel)) as outside:
    socket.send_fds(outside, [b"."], [listener.fileno() for listener in listeners])
os.execvp("sh", ["sh", "-ec", script])
"""
NAMESPACES = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "--die-with-parent"]


def run_offline(script: str, folder: Path, settings: Mapping[str, str], ports: Mapping[int, int]) -> str:
    """Returns the script's output. `ports` leads from each loopback port inside to one outside."""
    outside, inside = socket.socketpair()
    with outside, inside, ExitStack() as stack, ThreadPoolExecutor() as pool:
        command = [*NAMESPACES, sys.executable, "-c", ENTRY, str(inside.fileno()), script, *map(str, ports)]
        output = pool.submit(run, command, folder, settings, timeout=180, stdin=DEVNULL, pass_fds=[inside.fileno()])
        # A command that cannot start then ends the wait below, and its error is raised.
        output.add_done_callback(lambda _: inside.shutdown(socket.SHUT_WR))

        _, listeners, _, _ = socket.recv_fds(outside, 1, len(ports))
        for listener, port in zip(listeners, ports.values(), strict=False):
            stack.enter_context(Recorder(socket.socket(fileno=listener), port))
        return output.result()
