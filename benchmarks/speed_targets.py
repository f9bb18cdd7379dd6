"""Print each speed target beside its measured figure, as a Markdown table.

Usage: python benchmarks/speed_targets.py RUN      (a run's folder, or an archive)
"""

import argparse
import importlib
import pkgutil
from collections.abc import Iterable
from pathlib import Path

import targets
from targets.largest_size import Target

from kernelsweep.core.errors import plain_errors
from kernelsweep.outputs.archive.opening import open_run


def _print(rows: Iterable[Target]) -> None:
    for what, ratio, least in rows:
        print(f"| {what} | {ratio:.3f} | {least:.2f} | {'met' if ratio >= least else '**missed**'} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    options = parser.parse_args()
    print("| Ratio | Measured | Target | |\n|---|--:|--:|---|")
    with plain_errors(), open_run(options.run) as results:
        for study in pkgutil.iter_modules(targets.__path__):
            if study.name in results.studies:
                _print(importlib.import_module(f"targets.{study.name}").targets(results))


if __name__ == "__main__":
    main()
