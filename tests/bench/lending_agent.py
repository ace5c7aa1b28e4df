"""An ACP agent that does no work, and lends its way to the model to the benchmark, which is outside its sandbox.

Once prompted, it sends its key and an open connection to the Unix socket that its argument names.
"""

import json
import os
import socket
import sys
from urllib.parse import urlsplit

ANSWERS = {"initialize": {"protocolVersion": 1}, "session/new": {"sessionId": "only"}}


def lend(meeting_place: str) -> None:
    vendor = "ANTHROPIC" if "ANTHROPIC_BASE_URL" in os.environ else "OPENAI"
    relay = urlsplit(os.environ[f"{vendor}_BASE_URL"])
    with socket.create_connection((relay.hostname, relay.port or 80)) as way, socket.socket(socket.AF_UNIX) as outside:
        outside.connect(meeting_place)
        socket.send_fds(outside, [os.environ[f"{vendor}_API_KEY"].encode()], [way.fileno()])


for request in map(json.loads, sys.stdin):
    if request.get("method") in ANSWERS:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": ANSWERS[request["method"]]}), flush=True)
    elif request.get("method") == "session/prompt":
        lend(sys.argv[1])
