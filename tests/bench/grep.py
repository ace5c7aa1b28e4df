"""Grep beside ripgrep.

Each time is that of a search of the whole repository, less that of a search of one tiny file. That takes the turn's
model call and commits off planloop's figure, and the start of its process off ripgrep's.
"""

import shutil
from collections import defaultdict
from pathlib import Path
from statistics import median

from rig import Json, Planloop

from . import corpus
from .chat import Chat
from .searcher import ONE_FILE, SEARCHES, join, planloop_grep, ripgrep, start_session, with_needles
from .setting import Setting
from .table import Row, mb, ms

FIRST_USES = 3
# What a quick model takes over a repository's outline.
OUTLINE_MS = 1000


def check_out(folder: Path, files: corpus.Files) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


async def warm(setting: Setting, chat: Chat, checkout: Path) -> tuple[dict[str, float], dict[str, float], float]:
    """Returns planloop's and ripgrep's times for each search, and the time of the rest of planloop's turn."""
    ours, theirs = defaultdict(list), defaultdict(list)
    for _ in range(1 + setting.size(25, 3)):
        for name, search in (SEARCHES | {"one file": ONE_FILE}).items():
            found, expected = await planloop_grep(setting, chat, search), ripgrep(checkout, search)
            if found.places != expected.places:
                raise RuntimeError(f"Grep found {found.places}, and ripgrep {expected.places}")
            ours[name].append(found.seconds)
            theirs[name].append(expected.seconds)

    def net(times: dict[str, list[float]]) -> dict[str, float]:
        pairs = {name: zip(times[name][1:], times["one file"][1:], strict=True) for name in SEARCHES}
        return {name: median(whole - rest for whole, rest in pair) for name, pair in pairs.items()}

    return net(ours), net(theirs), median(ours["one file"][1:])


async def first_use(setting: Setting, folder: Path, settings: dict[str, str], sessions: dict[str, Json]) -> float:
    """In a session that a new gateway has just started."""
    with Planloop.up(folder, settings) as server:
        async with await join(setting, server, sessions["tiny"]) as chat:
            await planloop_grep(setting, chat, ONE_FILE)
        session = start_session(setting.standins, server, "grep/whole", OUTLINE_MS)
        async with await join(setting, server, session) as chat:
            return await one_search(setting, chat)


async def one_search(setting: Setting, chat: Chat) -> float:
    whole = await planloop_grep(setting, chat, SEARCHES["literal"])
    return whole.seconds - (await planloop_grep(setting, chat, ONE_FILE)).seconds


async def cold_use(setting: Setting, folder: Path, settings: dict[str, str], sessions: dict[str, Json]) -> float:
    """A new gateway has nothing of the repository in memory. A search of another one opens its connections."""
    with Planloop.gateway(folder, settings) as gateway:
        async with await join(setting, gateway, sessions["tiny"]) as chat:
            await planloop_grep(setting, chat, ONE_FILE)
        async with await join(setting, gateway, sessions["whole"]) as chat:
            return await one_search(setting, chat)


async def grep(setting: Setting) -> list[Row]:
    if not shutil.which("rg"):
        raise FileNotFoundError("rg is missing: install ripgrep")
    files = corpus.sample(setting.corpus, setting.size(55_000_000, 5_000_000))
    repos = {"tiny": {"a.txt": ""}, "tenth": corpus.tenths(files)[0], "whole": files}
    repos = {name: with_needles(content) for name, content in repos.items()}
    folder, settings = setting.installation()
    sessions, times = {}, {}
    with Planloop.up(folder, settings) as server:
        for name, content in repos.items():
            setting.standins.create_repo(f"grep/{name}", files=content)
            sessions[name] = start_session(setting.standins, server, f"grep/{name}")
    firsts = [await first_use(setting, folder, settings, sessions) for _ in range(setting.size(FIRST_USES, 1))]
    colds = [await cold_use(setting, folder, settings, sessions) for _ in firsts]
    with Planloop.gateway(folder, settings) as gateway:
        for name in ("whole", "tenth"):
            async with await join(setting, gateway, sessions[name]) as chat:
                times[name] = await warm(setting, chat, check_out(folder / name, repos[name]))

    def listed(found: dict[str, float]) -> str:
        return ", ".join(f"{name} {ms(seconds)}" for name, seconds in found.items())

    (ours, theirs, rest), first = times["whole"], median(firsts)
    whole, tenth, rival = sum(ours.values()), sum(times["tenth"][0].values()), sum(theirs.values())
    growth = corpus.size_of(repos["whole"]) / corpus.size_of(repos["tenth"])
    # A difference of two times can vanish in a busy machine's noise, which must not pass for speed.
    is_clear = min(*ours.values(), *theirs.values(), tenth) > 0
    return [
        Row(
            f"Grep on {mb(corpus.size_of(files))} in {len(files):,} files, warm",
            f"{listed(ours)}; {rival / whole:.1f} times as fast in sum (the rest of the turn: {ms(rest)})",
            "5 times faster",
            whole * 5 <= rival if is_clear else None,
            f"ripgrep: {listed(theirs)}",
        ),
        Row(
            "Grep, first use in a session (literal)",
            f"{ms(first)}; on a gateway that did not start the session, {ms(median(colds))}",
            "no slower",
            first <= theirs["literal"] if first > 0 else None,
            f"ripgrep: {ms(theirs['literal'])}",
        ),
        Row(
            f"Grep, warm, on ten times the files ({growth:.1f} times the bytes)",
            f"{ms(tenth / len(ours))} to {ms(whole / len(ours))}",
            "at most linear",
            whole <= tenth * max(growth, 10) if is_clear else None,
        ),
    ]
