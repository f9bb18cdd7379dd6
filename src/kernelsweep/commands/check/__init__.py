"""Run every variant's checks at a sweep's sizes and ragged ones, in every width, many at once and untimed."""

import argparse
from collections import Counter

from kernelsweep.core.errors import UserError
from kernelsweep.core.text import plural, printable
from kernelsweep.machine import cpus

# One cell for each variant, problem and type.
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
    parser.add_argument("--sweep", help="whose sizes to take (default: paper, or smoke with --sanitize)")
    parser.add_argument("--sanitize", action="store_true", help="also run C and CUDA under their sanitizers")
    parser.add_argument("--jobs", type=int, default=len(cpus.ALLOWED), help="cells at once")
    parser.add_argument("--all-candidates", action="store_true", help="not only each variant's first")
    parser.add_argument("--resume", action="store_true", help="leave out unchanged cells that have passed")


def run(options: argparse.Namespace) -> int:
    from kernelsweep.commands.check.check_sweep import as_check, check_all
    from kernelsweep.commands.check.ragged import ragged_jobs
    from kernelsweep.commands.check.sanitizers import sanitizing_jobs
    from kernelsweep.planning.config import load_config, parse_overrides
    from kernelsweep.planning.plan import plan
    from kernelsweep.workers.job_file import Header

    if options.jobs < 1:
        raise UserError("--jobs must be at least 1")
    sweep = options.sweep or ("smoke" if options.sanitize else "paper")
    usual: dict[str, object] = {"sweep": sweep, "widths": "all", "spot_checks.backends": []}
    planned = plan(load_config(usual, parse_overrides(options.overrides), _FIXED))
    cells = [*planned.jobs, *ragged_jobs(planned.jobs)]
    jobs = [as_check(job, every_candidate=options.all_candidates) for job in cells]
    if options.sanitize:
        jobs += sanitizing_jobs(jobs)
    counts: Counter[str] = Counter()
    skips: Counter[str] = Counter()
    verdicts = check_all(jobs, Header.of(planned), options.jobs, resume=options.resume)
    for job, status, reason in verdicts:
        counts[status] += 1
        if status == "skipped":
            skips[reason] += 1
        else:
            outcome = f"{status}: {reason}" if reason else status
            print(printable(f"[{counts.total()}/{len(jobs)}] {job.cell.label()}: {outcome}"), flush=True)
    statuses = ", ".join(f"{counts[status]:,} {status}" for status in ("ok", "skipped", "wrong", "failed"))
    print(f"{plural(counts.total(), 'cell')}: {statuses}")
    for reason, count in skips.most_common():
        print(printable(f"  {count:,} skipped: {reason}"))
    return int(bool(counts["wrong"] or counts["failed"]))
