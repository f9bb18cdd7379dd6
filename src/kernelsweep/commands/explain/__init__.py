"""Run one cell in the foreground: time by launch, its roof, its generated code, and its baseline."""

import argparse
import math
import sys
from dataclasses import replace
from pathlib import Path

from kernelsweep.core.errors import UserError, say
from kernelsweep.core.files import RESULTS, home


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="+",
        metavar="WORD",
        help="a shard, or words that pick a cell, such as saxpy taichi_cpu/tuned n=2^20. "
        "Then any config keys, such as sweep=smoke or sizes.saxpy=[2^24]",
    )
    parser.add_argument(
        "--run", dest="source", metavar="RUN", help="whose config to take (default: the latest)"
    )
    parser.add_argument("--code", action="store_true", help="print all generated code too")
    parser.add_argument(
        "--out",
        type=Path,
        default=RESULTS / "explain",
        metavar="DIR",
        help="for the code (default: %(default)s)",
    )
    parser.add_argument(
        "--loop",
        type=float,
        metavar="SECONDS",
        help="only loop the call in this process, for perf, ncu or gdb",
    )
    for part, what in (("baseline", "a subject's baseline"), ("roofs", "the roofs"), ("counters", "ncu")):
        parser.add_argument(f"--no-{part}", dest=part, action="store_false", help=f"leave out {what}")


def run(options: argparse.Namespace) -> int:
    if options.loop is not None and not 0 <= options.loop < math.inf:
        raise UserError(f"--loop takes a number of seconds from 0 up, not {options.loop}")
    from kernelsweep.commands.explain.choosing import choose
    from kernelsweep.commands.explain.explanation import Parts, explain, folder_of
    from kernelsweep.commands.explain.page import show
    from kernelsweep.commands.explain.running import stored, with_one_candidate
    from kernelsweep.commands.explain.steps import loop
    from kernelsweep.machine.locks import lock_machine
    from kernelsweep.outputs.archive.frames import run_path

    planned, job = choose(options.words, run_path(options.source) if options.source else None)
    if job.skip:
        raise UserError(f"{job.cell.label()} cannot run here: {job.skip}")
    # A folder that cannot be made should not cost a measurement.
    options.out.mkdir(parents=True, exist_ok=True)
    if options.loop is not None:
        lock_machine()
        say(job.cell.label())
        sys.path.append(str(home().absolute()))  # as in a sweep's cells
        search = stored(job.search) if job.search else None
        if job.search and not search:
            say("no sweep has searched this cell's parameters yet, so it runs with the first")
        job = replace(job, options={**job.options, "code_folder": str(folder_of(job, options.out))})
        loop(with_one_candidate(job, search), options.loop)
        return 0
    explanation = explain(job, planned, options.out, Parts(options.baseline, options.roofs, options.counters))
    show(explanation, with_code=options.code)
    return int(explanation.sides[0].shard["status"] != "ok")
