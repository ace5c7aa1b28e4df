import argparse
import asyncio
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from . import conversations, many_jobs
from .faults import FAULTS


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="chaos", description="Break a cluster under load, and check that nothing is lost, doubled or stuck."
    )
    parser.add_argument("--conversations", type=int, default=1000, metavar="N", help="default: 1000")
    parser.add_argument("--seed", type=int, default=1, help="fixes the faults' order, gaps and details; default: 1")
    parser.add_argument("--faults", default=",".join(FAULTS), metavar="NAME,...", help=f"of {', '.join(FAULTS)}")
    parser.add_argument(
        "--without-look-up", action="store_true", help="hide the forge's issues from planloop; the run must then fail"
    )
    parser.add_argument(
        "--upgrade-from", type=Path, metavar="BINARY", help="begin on this earlier release, and replace it under load"
    )
    parser.add_argument("--jobs", type=int, metavar="N", help="instead, make N jobs due at once, with no faults")
    options = parser.parse_args()
    faults = options.faults.split(",")
    if unknown := set(faults) - FAULTS.keys():
        parser.error(f"there is no fault named {', '.join(unknown)}")
    if options.conversations < 1 or (options.jobs is not None and options.jobs < 1):
        parser.error("N must be 1 or more")
    earlier = options.upgrade_from and options.upgrade_from.absolute()
    if earlier and not earlier.is_file():
        parser.error(f"there is no file {earlier}")

    # The children must be stopped on SIGTERM as they are on Ctrl-C.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    folder = Path(tempfile.mkdtemp(prefix="planloop-chaos-"))
    print(f"The logs are in {folder}, and are kept if the run fails.", file=sys.stderr)
    began = time.monotonic()
    if options.jobs:
        report = asyncio.run(many_jobs.run(folder, options.jobs))
    else:
        run = conversations.run(
            folder, options.conversations, options.seed, faults, not options.without_look_up, earlier=earlier
        )
        report = conversations.judge(asyncio.run(run))
        report.figures |= {"seed": options.seed, "seconds": round(time.monotonic() - began)}
    print(report)
    if report.passed:
        shutil.rmtree(folder)
    return 0 if report.passed else 1


sys.exit(main())
