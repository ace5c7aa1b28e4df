import argparse
import asyncio
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path

import aiohttp

from rig import ADMIN_TOKEN, Standins, binary, run
from rig.stores import Stores, postgres_programs

from . import approve, baseline, caches, grep, growth, polls, relay, sockets, statements, turns, warm, workers
from .setting import Setting
from .table import Row, hardware, table

MEASURES: dict[str, Callable[[Setting], Awaitable[list[Row]]]] = {
    "first-text": turns.first_text,
    "tool-turn": turns.tool_turn,
    "earlier": turns.tool_turn_beside_earlier,
    "grep": grep.grep,
    "approve": approve.approve,
    "sockets": sockets.sockets,
    "streams": sockets.streams,
    "statements": statements.streamed_text,
    "workers": workers.workers,
    "polls": polls.quiet_pulls,
    "growth": growth.growth,
    "caches": caches.caches,
    "warm": warm.warm,
    "relay": relay.relay,
}


def read_options() -> argparse.Namespace:
    crates = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")) / "registry" / "src"
    parser = argparse.ArgumentParser(prog="bench", description="Measure planloop, and print a Markdown table.")
    parser.add_argument("--baseline", type=Path, metavar="PATH", help="a script that serves the chat with LangGraph")
    parser.add_argument("--earlier", type=Path, metavar="BINARY", help="a release to compare a tool turn's CPU with")
    parser.add_argument("--only", default=",".join(MEASURES), metavar="ROW,...", help=f"of {', '.join(MEASURES)}")
    parser.add_argument("--corpus", type=Path, default=crates, metavar="DIR", help="55 MB of source; default: Cargo's")
    parser.add_argument("--quick", action="store_true", help="small sizes, which only show that the measures work")
    options = parser.parse_args()
    options.only = options.only.split(",")
    if unknown := set(options.only) - MEASURES.keys():
        parser.error(f"there is no row named {', '.join(unknown)}")
    for path in filter(None, [options.baseline, options.earlier]):
        if not path.is_file():
            parser.error(f"{path.absolute()} is not a file")
    return options


async def measure(options: argparse.Namespace, folder: Path) -> tuple[list[Row], list[str]]:
    """Returns the rows, and the names of the measures that could not be taken."""
    rows, failed = [], []
    headers, connector = {"Authorization": f"Bearer {ADMIN_TOKEN}"}, aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(headers=headers, connector=connector, raise_for_status=True) as http:
        with Stores(folder) as stores, Standins(folder) as standins:
            script, earlier = (path and path.absolute() for path in (options.baseline, options.earlier))
            setting = Setting(folder, stores, standins, http, options.quick, script, earlier, options.corpus.absolute())
            for name in options.only:
                began = time.monotonic()
                try:
                    rows += await MEASURES[name](setting)
                except Exception:
                    traceback.print_exc()
                    failed.append(name)
                print(f"{name}: {time.monotonic() - began:.0f} s", file=sys.stderr)
    return rows, failed


def main() -> int:
    options = read_options()
    # The children must be stopped on SIGTERM as they are on Ctrl-C.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    folder, load = Path(tempfile.mkdtemp(prefix="planloop-bench-")), os.getloadavg()[0]
    programs = [binary("planloop"), postgres_programs() / "postgres", shutil.which("rg")]
    versions = [run([program, "--version"], folder).splitlines()[0] for program in programs if program]
    versions += [baseline.version()] if options.baseline else []
    rows, failed = asyncio.run(measure(options, folder))
    print(f"{table(rows)}\n\nHardware: {hardware()}; load average at the start {load:.1f}.")
    print(f"Software: {'; '.join(versions)}.")
    if options.quick:
        print("These are quick sizes, which say nothing of the targets.")
    if failed:
        print(f"Could not measure {', '.join(failed)}. The logs are in {folder}.")
        return 1
    shutil.rmtree(folder)
    return 0


sys.exit(main())
