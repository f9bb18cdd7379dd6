"""Write a run's tables, figures and report again from its shards. Measures nothing; needs no GPU."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="RUN",
        help="a run's folder, a published folder, an archive or an unpacked one",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="where to write (default: the run's folder; for NAME.tar.gz, ./NAME-redrawn)",
    )


def run(options: argparse.Namespace) -> int:
    from kernelsweep.archive.opening import archive_in, open_run, run_folder
    from kernelsweep.archive.redraw import redraw
    from kernelsweep.core.manifest import REPORT

    source: Path = options.source
    beside = Path(f"{source.resolve().name.removesuffix('.tar.gz')}-redrawn")
    usual = run_folder(source) if archive_in(source).is_dir() else beside
    folder = options.out or usual
    with open_run(source) as results:
        redraw(results, folder)
    print(f"Tables and figures are in {folder}/; the report is {folder / REPORT}")
    return 0
