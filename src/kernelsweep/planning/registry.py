"""Every study: those in `studies/`, and those of the entry points `kernelsweep.studies`."""

from functools import cache

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.discovery import discover
from kernelsweep.core.files import PACKAGE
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


@cache
def all_probes() -> dict[str, Probe]:
    """The common ones, and those that a back end or a study brings."""
    brought = [
        *(each.probes for each in all_backends().values()),
        *(each.probes for each in all_studies().values()),
    ]
    return PROBES | {name: probe for probes in brought for name, probe in probes.items()}
