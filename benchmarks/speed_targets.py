"""Print each speed target beside its measured figure, as a Markdown table.

Usage: python benchmarks/speed_targets.py RUN      (a run's folder, or an archive)
"""

import argparse
import importlib
import pkgutil
from pathlib import Path

import targets

from kernelsweep.archive.opening import open_run
from kernelsweep.core.errors import plain_errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    print("| Ratio | Measured | Target | |\n|---|--:|--:|---|")
    with plain_errors(), open_run(parser.parse_args().run) as results:
        for study in pkgutil.iter_modules(targets.__path__):
            if study.name in results.studies:
                for what, ratio, least in importlib.import_module(f"targets.{study.name}").targets(results):
                    verdict = "met" if ratio >= least else "**missed**"
                    print(f"| {what} | {ratio:.3f} | {least:.2f} | {verdict} |")


if __name__ == "__main__":
    main()
