"""Every study: those in `studies/`, and those of the entry points `kernelsweep.studies`."""

import shlex
from collections.abc import Collection
from functools import cache
from pathlib import Path

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.discovery import discover
from kernelsweep.core.errors import UserError, say
from kernelsweep.core.files import KERNELS, PACKAGE, shipped_files
from kernelsweep.core.probe import Probe
from kernelsweep.core.study import Study
from kernelsweep.machine.probes import PROBES


@cache
def all_studies() -> dict[str, Study]:
    """In the order in which they run."""
    folders = sorted(path.parent.name for path in PACKAGE.glob("studies/*/study.py"))
    own = [f"kernelsweep.studies.{name}.study:STUDY" for name in folders]
    found = discover(Study, own, "kernelsweep.studies")
    return dict(sorted(found.items(), key=lambda item: item[1].order))


def chosen_studies(names: Collection[str], kernels: Path) -> list[Study]:
    """`all` leaves out those whose kernels the working copy lacks, as a bare one does."""
    chosen = []
    for study in all_studies().values():
        if study.name not in names and "all" not in names:
            continue
        if not study.kernels or (kernels / study.kernels).is_dir():
            chosen.append(study)
            continue
        lack = f"the study {study.name} needs {KERNELS / study.kernels}"
        remedy = f"to get it, run: cp -r {shlex.quote(str(shipped_files() / KERNELS))}/_* {KERNELS}/"
        if study.name in names:
            raise UserError(f"{lack}; {remedy}")
        say(f"{lack}, so it is left out; {remedy}")
    return chosen


@cache
def all_probes() -> dict[str, Probe]:
    """The common ones, and those that a back end or a study brings."""
    brought = [
        *(each.probes for each in all_backends().values()),
        *(each.probes for each in all_studies().values()),
    ]
    return PROBES | {name: probe for probes in brought for name, probe in probes.items()}
