"""Check an archive's checksums, and that its tables follow from its shards. Runs none of its code."""

import argparse
import sys
from pathlib import Path

from kernelsweep.core.text import plural, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Figures, the report, and columns that an older release computed differently are checked by "
        "checksum only. It exits with 1 if something differs. It exits with 2 for an archive with links, "
        "paths outside its folder, or contents of over 64 MiB and 50 times its size."
    )
    parser.add_argument("archive", type=Path, metavar="ARCHIVE", help="a results/<run>.tar.gz")


def run(options: argparse.Namespace) -> int:
    from kernelsweep.outputs.archive.verify import verify

    verdict = verify(options.archive)
    if verdict.problems:
        print(f"{options.archive} does not verify:", file=sys.stderr)
        for problem in verdict.problems:
            print(f"  {printable(problem)}", file=sys.stderr)
        return 1
    print(
        f"{options.archive} verifies: {plural(verdict.files, 'checksum')} match, and "
        f"{plural(verdict.rebuilt, 'file')} rebuilt from {plural(verdict.shards, 'shard')} agree"
    )
    for name in verdict.rounded:
        print(f"  {printable(name)} differs only in rounding or compression")
    for note in verdict.newer:
        print(f"  {printable(note)}")
    return 0
