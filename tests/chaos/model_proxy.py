"""Stands before the model, to take it down, and to see what reaches it: its own journal keeps only the latest."""

import itertools
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp
from aiohttp import web

from rig.loopback import hang_up, serving

from .acp import AGENT_CALL

PASSED_HEADERS = ("x-api-key", "anthropic-version", "anthropic-beta", "content-type", "retry-after")
STEERING = re.compile(r"Keep task [0-9a-f-]{36} simple\.")


def steering_for(task: str) -> str:
    return f"Keep task {task} simple."


class ModelProxy:
    url: str

    def __init__(self, http: aiohttp.ClientSession, model_url: str) -> None:
        self.http, self.model_url = http, model_url
        self.is_down = False
        self.failures = itertools.cycle([503, None, 529])
        # The steering in the requests of runs that the model has accepted.
        self.heard: set[str] = set()
        # The consent checks that it has refused.
        self.refused_consents: list[str] = []

    def fail(self, request: web.BaseRequest) -> web.Response:
        if status := next(self.failures):
            error = {"type": "overloaded_error", "message": "The model is down."}
            return web.json_response({"type": "error", "error": error}, status=status)
        return hang_up(request)

    def note(self, body: str, status: int) -> None:
        if status == 400 and '"judge_consent"' in body:
            self.refused_consents.append(body)
        # The chat and its summaries can quote a task's runs, and do not count.
        if status == 200 and '"start_planning"' not in body and ('"complete_step"' in body or AGENT_CALL in body):
            self.heard.update(STEERING.findall(body))

    async def relay(self, request: web.BaseRequest) -> web.StreamResponse:
        with suppress(ConnectionError, aiohttp.ClientError):
            body = await request.content.read()
            if self.is_down:
                return self.fail(request)

            headers = {name: request.headers[name] for name in PASSED_HEADERS if name in request.headers}
            async with self.http.post(self.model_url + request.raw_path, headers=headers, data=body) as answer:
                self.note(body.decode(), answer.status)
                headers = {name: answer.headers[name] for name in PASSED_HEADERS if name in answer.headers}
                response = web.StreamResponse(status=answer.status, headers=headers)
                await response.prepare(request)
                async for chunk in answer.content.iter_any():
                    await response.write(chunk)
                return response
        return hang_up(request)


@asynccontextmanager
async def running_model_proxy(model_url: str) -> AsyncIterator[ModelProxy]:
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        proxy = ModelProxy(http, model_url)
        async with serving(proxy.relay) as address:
            proxy.url = f"http://{address}"
            yield proxy
