"""Measure some of a run's cells again, keep their old shards aside, and write its outputs anew."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from kernelsweep.core.errors import UserError, say, unknown_name
from kernelsweep.core.files import RESULTS, write_atomically
from kernelsweep.core.manifest import STALE_MARKER
from kernelsweep.core.text import plural, printable

if TYPE_CHECKING:
    from kernelsweep.core.cell import Job
    from kernelsweep.planning.plan import Plan

_STALE_TEXT = (
    "`kernelsweep remeasure` has replaced shards and not yet written this folder's files from them.\n"
    "Run the sweep again; this file then goes away.\n"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="RUN", help="a run of this working copy, such as results/default")
    parser.add_argument("words", nargs="*", metavar="WORD", help="pick cells, such as saxpy c/tuned n=2^20")
    parser.add_argument("--flagged", action="store_true", help="only cells that have a flag")
    parser.add_argument("--flag", action="append", default=[], help="only those with this one, such as noisy")
    parser.add_argument("-n", "--dry-run", action="store_true", help="list the cells and measure nothing")


def _own_folder(name: str) -> Path:
    from kernelsweep.outputs.archive.frames import run_path

    folder = run_path(name).resolve()
    if not folder.is_dir() or folder.parent != RESULTS.resolve():
        raise UserError(
            f"{name} is no run's folder in ./{RESULTS}/. Work in the run's working copy; "
            "an unpacked archive is one"
        )
    return RESULTS / folder.name


def _measure_and_redraw(jobs: "list[Job]", planned: "Plan", folder: Path) -> int:
    from kernelsweep.commands.remeasure.remeasuring import remeasure
    from kernelsweep.outputs.archive.opening import load_run
    from kernelsweep.outputs.folder import redraw

    write_atomically(folder / STALE_MARKER, _STALE_TEXT)
    aside = remeasure(jobs, planned)
    redraw(results := load_run(folder), folder)
    (folder / STALE_MARKER).unlink()
    cells = results.cells[results.cells["shard"].isin([job.shard for job in jobs])]
    broken = int(cells["status"].isin(["wrong", "failed"]).sum())
    print(
        f"{plural(len(cells), 'cell')} measured again: {(cells['flags'] != '').sum():,} flagged, "
        f"{broken:,} wrong or failed. {folder}/ is up to date, and the old shards are in {aside}/"
    )
    return int(bool(broken))


def run(options: argparse.Namespace) -> int:
    from kernelsweep.analysis.measured import FLAGS
    from kernelsweep.commands.remeasure.remeasuring import chosen_shards, jobs_of
    from kernelsweep.machine.locks import lock_folder
    from kernelsweep.outputs.archive.opening import load_run
    from kernelsweep.planning.config import load_config, recorded_keys
    from kernelsweep.planning.plan import plan

    if unknown := [flag for flag in options.flag if flag not in FLAGS]:
        raise UserError(f"--flag: {unknown_name('flag', unknown[0], FLAGS)}")
    flags = options.flag or (list(FLAGS) if options.flagged else [])
    if not (flags or options.words):
        raise UserError("say which cells: --flagged, or words such as `saxpy c`; '*' takes them all")
    folder = _own_folder(options.name)
    if not options.dry_run:
        lock_folder()
    if (folder / STALE_MARKER).exists():
        raise UserError(f"{folder} is incomplete; run its sweep again first")
    results = load_run(folder)
    if not (shards := chosen_shards(results, options.words, flags)):
        print(f"No such cell is {'flagged' if flags else 'measurable'}, so nothing was measured.")
        return 0
    planned = plan(load_config(recorded_keys(results.config)))
    jobs = jobs_of(shards, planned)
    if options.dry_run:
        labels = dict.fromkeys(job.cell.label() for job in jobs)
        print(*map(printable, labels), f"{plural(len(labels), 'cell')} would be measured again", sep="\n")
        return 0
    try:
        return _measure_and_redraw(jobs, planned, folder)
    except KeyboardInterrupt:
        say(f"interrupted; run the sweep again to bring {folder}/ up to date")
        return 130
