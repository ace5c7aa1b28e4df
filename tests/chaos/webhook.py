"""The users' notification target. It fails every fifth notification once or twice, each time in another way."""

import itertools
import json
from collections import Counter

from aiohttp import web

from rig import Json
from rig.loopback import hang_up


class Webhook:
    address: str

    def __init__(self) -> None:
        # The notifications that it has answered with 2xx, repeats included.
        self.accepted: list[Json] = []
        self.failed = 0
        self.failures_left: Counter[str] = Counter()
        self.failures_for_next = itertools.cycle([1, 0, 0, 0, 0, 2, 0, 0, 0, 0])
        self.statuses = itertools.cycle([500, None, 429, 503, 408])

    async def receive(self, request: web.BaseRequest) -> web.Response:
        try:
            notification = json.loads(await request.read())
        except ConnectionError:
            return hang_up(request)

        if notification["id"] not in self.failures_left:
            self.failures_left[notification["id"]] = next(self.failures_for_next)
        if self.failures_left[notification["id"]] == 0:
            self.accepted.append(notification)
            return web.Response(status=204)

        self.failures_left[notification["id"]] -= 1
        self.failed += 1
        status = next(self.statuses)
        return web.Response(status=status) if status else hang_up(request)
