"""Lay out an archive's tables, chosen figures and a slim copy of it, small enough for a repository."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive", type=Path, metavar="ARCHIVE", help="a results/<run>.tar.gz")
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="a new or empty folder")
    parser.add_argument(
        "--figure",
        action="append",
        default=[],
        metavar="GLOB",
        help="figures to keep, such as 'roofline*.png'",
    )


def run(options: argparse.Namespace) -> int:
    from kernelsweep.outputs.archive.slim import slim

    archive = slim(options.archive, options.out, options.figure)
    print(f"The slim archive is {archive} ({archive.stat().st_size / 2**20:.1f} MiB)")
    return 0
