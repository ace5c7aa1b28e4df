"""Stands between one process and the forge's API, to see what it asks to create, and to hold up its issues."""

import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Self

import aiohttp
from aiohttp import web

from .loopback import serving

PASSED_HEADERS = ("authorization", "accept", "content-type", "if-none-match", "etag", "link", "retry-after")


@dataclass(frozen=True)
class Creation:
    arrived: float
    body: str


class ForgeProxy:
    def __init__(self, forge_url: str, hide_issues: bool = False) -> None:
        """With `hide_issues` every listing of issues is empty, so that a look-up before a retry finds nothing."""
        self.forge_url, self.hide_issues = forge_url, hide_issues
        self.request_count = 0
        self.issue_requests: list[Creation] = []
        self.comment_requests: list[Creation] = []
        self.before_issue: Callable[[], Awaitable[None]] | None = None

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self.http = await stack.enter_async_context(aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=60)))
            self.api_url = f"http://{await stack.enter_async_context(serving(self.relay))}/api/v3"
            self.cleanup = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.cleanup.aclose()

    async def relay(self, request: web.BaseRequest) -> web.Response:
        self.request_count += 1
        try:
            body = await request.read()
        except ConnectionError:
            return web.Response(status=400)
        if request.path.endswith("/issues"):
            if request.method == "GET" and self.hide_issues:
                return web.json_response([])
            if request.method == "POST":
                self.issue_requests.append(Creation(time.time(), body.decode()))
                if self.before_issue:
                    await self.before_issue()
        if request.path.endswith("/comments") and request.method == "POST":
            self.comment_requests.append(Creation(time.time(), body.decode()))
        headers = {name: request.headers[name] for name in PASSED_HEADERS if name in request.headers}
        url = self.forge_url + request.raw_path
        async with self.http.request(request.method, url, headers=headers, data=body or None) as answer:
            headers = {name: answer.headers[name] for name in PASSED_HEADERS if name in answer.headers}
            return web.Response(status=answer.status, headers=headers, body=await answer.read())
