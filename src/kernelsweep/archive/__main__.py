"""The last step of the rule `archive`: packs a run whose folder has just been brought up to date.

Usage: python -m kernelsweep.archive RUN
"""

import sys

from kernelsweep.analysis.results import Results
from kernelsweep.archive.contents import archive_members
from kernelsweep.archive.pack import pack
from kernelsweep.archive.privacy import leaks
from kernelsweep.execution.locks import lock_machine
from kernelsweep.execution.sweep import plain_errors, say
from kernelsweep.files import CACHE, RESULTS, read_cache

_MOST_NAMED = 10


def main(run: str) -> None:
    lock_machine()  # packing would disturb a measurement from another folder
    results, target = Results.load(RESULTS / run), RESULTS / f"{run}.tar.gz"
    # Files that the user has put in the run's folder are not in this record.
    members = archive_members(results, read_cache(CACHE / f"outputs-{run}.json")["files"])
    pack(results, members, target)
    say(f"the archive is {target} ({len(members):,} files, {target.stat().st_size / 2**20:.1f} MiB)")
    for leak in leaks(results, members)[:_MOST_NAMED]:
        say(f"before you publish it: {leak}")


if __name__ == "__main__":
    try:
        with plain_errors():
            main(sys.argv[1])
    except KeyboardInterrupt:
        sys.exit(130)
