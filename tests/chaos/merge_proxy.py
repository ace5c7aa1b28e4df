"""A worker's proxy to the forge, which also sees what it asks to merge."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import web

from rig.forge_proxy import ForgeProxy

MERGE = re.compile(r"/repos/(.+)/pulls/(\d+)/merge$")


@dataclass(frozen=True)
class MergeRequest:
    repo: str
    number: int
    commit: str | None


class MergeProxy(ForgeProxy):
    def __init__(self, forge_url: str, hide_issues: bool) -> None:
        super().__init__(forge_url, hide_issues)
        self.merge_requests: list[MergeRequest] = []

    async def relay(self, request: web.BaseRequest) -> web.Response:
        if request.method == "PUT" and (pull := MERGE.search(request.path)):
            with suppress(ConnectionError):
                commit = json.loads(await request.read()).get("sha")
                self.merge_requests.append(MergeRequest(pull[1], int(pull[2]), commit))
        return await super().relay(request)
