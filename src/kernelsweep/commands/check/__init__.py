"""Run every variant's checks at every size of a sweep and every width, many at once and untimed."""

import argparse
from collections import Counter

from kernelsweep.core.errors import UserError
from kernelsweep.core.text import plural, printable
from kernelsweep.machine import cpus

# One cell for each variant, problem and width.
_FIXED = {
    "studies": "speedup",
    "timing": "external",
    "cores": "all",
    "repeats": 1,
    "search": "none",
    "imports": [],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="such as algorithms=[saxpy]")
    parser.add_argument("--sweep", default="paper", help="whose sizes to take (default: paper)")
    parser.add_argument("--jobs", type=int, default=len(cpus.ALLOWED), help="cells at once")
    parser.add_argument("--all-candidates", action="store_true", help="not only each variant's first")
    parser.add_argument("--resume", action="store_true", help="leave out unchanged cells that have passed")


def run(options: argparse.Namespace) -> int:
    from kernelsweep.commands.check.check_sweep import check_all
    from kernelsweep.planning.config import load_config, parse_overrides
    from kernelsweep.planning.plan import plan

    if options.jobs < 1:
        raise UserError("--jobs must be at least 1")
    usual = {"sweep": options.sweep, "widths": "all", "spot_checks.backends": []}
    planned = plan(load_config(usual, parse_overrides(options.overrides), _FIXED))
    counts: Counter[str] = Counter()
    skips: Counter[str] = Counter()
    verdicts = check_all(planned, options.jobs, every_candidate=options.all_candidates, resume=options.resume)
    for job, status, reason in verdicts:
        counts[status] += 1
        if status == "skipped":
            skips[reason] += 1
        else:
            outcome = f"{status}: {reason}" if reason else status
            print(
                printable(f"[{counts.total()}/{len(planned.jobs)}] {job.cell.label()}: {outcome}"), flush=True
            )
    statuses = ", ".join(f"{counts[status]:,} {status}" for status in ("ok", "skipped", "wrong", "failed"))
    print(f"{plural(counts.total(), 'cell')}: {statuses}")
    for reason, count in skips.most_common():
        print(printable(f"  {count:,} skipped: {reason}"))
    return int(bool(counts["wrong"] or counts["failed"]))
