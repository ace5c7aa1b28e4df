"""Stands between planloop and the model. It notes when a run's first call arrives, and holds that call up."""

import asyncio
import time
from typing import Self

import aiohttp
from aiohttp import web

PASSED_HEADERS = ("x-api-key", "anthropic-version", "anthropic-beta", "content-type")
# No other request offers this tool.
RUNNERS_TOOL = b'"KillShell"'


class ModelGate:
    def __init__(self, model_url: str) -> None:
        self.model_url = model_url
        self.arrivals: asyncio.Queue[float] = asyncio.Queue()

    async def __aenter__(self) -> Self:
        self.http = aiohttp.ClientSession()
        server = web.Server(self.relay, access_log=None, handler_cancellation=True)
        self.runner = web.ServerRunner(server, shutdown_timeout=1)
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self.runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.runner.cleanup()
        await self.http.close()

    async def relay(self, request: web.BaseRequest) -> web.Response:
        arrived, body = time.monotonic(), await request.read()
        if RUNNERS_TOOL in body:
            self.arrivals.put_nowait(arrived)
            # Until the caller hangs up, which cancels this handler.
            await asyncio.Event().wait()

        headers = {name: request.headers[name] for name in PASSED_HEADERS if name in request.headers}
        async with self.http.post(self.model_url + request.raw_path, headers=headers, data=body) as answer:
            return web.Response(status=answer.status, content_type=answer.content_type, body=await answer.read())
