"""From sending an approval until its request for an issue reaches the forge."""

import asyncio
import time
from statistics import median

from rig import Planloop, wait_for
from rig.forge_proxy import ForgeProxy
from rig.stores import connect, number

from .setting import Setting
from .table import Row, ms

UNFINISHED_JOBS = "SELECT count(*) FROM jobs WHERE state IN ('queued', 'running')"


async def approve(setting: Setting) -> list[Row]:
    folder, settings = setting.installation()
    setting.standins.create_repo("approve/repo")
    delays, asked = [], asyncio.Event()

    async def note() -> None:
        asked.set()

    async with ForgeProxy(setting.standins.url) as proxy:
        proxy.before_issue = note
        settings["GITHUB_API_URL"] = proxy.api_url
        with (
            Planloop.gateway(folder, settings) as gateway,
            Planloop.worker(folder, settings),
            gateway.api() as api,
            connect(settings["DATABASE_URL"]) as database,
        ):
            # The proxy runs on this loop, so whatever waits for the worker must wait in a thread.
            sessions = [await asyncio.to_thread(api.proposed_plan, "approve/repo") for _ in range(setting.size(21, 5))]
            for session in sessions:
                await asyncio.to_thread(wait_for, "an idle worker", lambda: not number(database, UNFINISHED_JOBS))
                await asyncio.sleep(0.3)
                asked.clear()
                url, began = f"{gateway.url}/api/v1/sessions/{session['id']}/approve", time.time()
                async with setting.http.post(url, json={"revision": session["revision"]}):
                    await asyncio.wait_for(asked.wait(), 30)
                delays.append(proxy.issue_requests[-1].arrived - began)
            await asyncio.to_thread(wait_for, "the last issue", lambda: not number(database, UNFINISHED_JOBS))
    found = f"median {ms(median(delays))}, longest {ms(max(delays))}"
    return [Row("Approve to the issue request, idle", found, "median under 25 ms", median(delays) < 0.025)]
