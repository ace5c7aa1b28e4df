"""Runs in the agent's sandbox, and sends its standard input to the model.

Like a real agent, and unlike the scripted one's own call, it tries again if the answer breaks off.
"""

import http.client
import json
import os
import sys
import time
import urllib.error
import urllib.request

ATTEMPTS = 5


def is_answered(request: urllib.request.Request) -> bool:
    try:
        return b"message_stop" in urllib.request.urlopen(request, timeout=300).read()
    except urllib.error.HTTPError as error:
        return error.code == 400
    except (OSError, http.client.HTTPException):
        return False


def main() -> None:
    message = {"role": "user", "content": sys.stdin.read()}
    body = {"model": os.environ["ANTHROPIC_MODEL"], "max_tokens": 100, "stream": True, "messages": [message]}
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    request = urllib.request.Request(url, json.dumps(body).encode(), {"x-api-key": os.environ["ANTHROPIC_API_KEY"]})
    for _ in range(ATTEMPTS):
        if is_answered(request):
            return
        time.sleep(0.5)


if __name__ == "__main__":
    main()
