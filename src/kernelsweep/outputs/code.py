"""A digest of the code behind each output, so that an edit to it writes that output again."""

from collections.abc import Iterable
from dataclasses import replace

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.files import digest, home
from kernelsweep.core.manifest import REPORT
from kernelsweep.core.study import Output
from kernelsweep.machine import packages
from kernelsweep.planning.dependencies import Tracer
from kernelsweep.planning.registry import all_studies

_LIBRARIES = ("numpy", "pandas", "scipy", "matplotlib", "seaborn", "pillow")


def with_code(outputs: Iterable[Output]) -> list[Output]:
    """The report must come after the outputs that it shows."""
    tracer = Tracer(home())
    versions = [packages.version(name) for name in _LIBRARIES]
    looks = [(each.name, each.label, each.colour, each.marker) for each in all_backends().values()]
    done: list[Output] = []
    for output in outputs:
        functions, shown = [output.make], []
        if output.is_figure:
            functions.append(f"{__package__}.drawing:write_figure")
        if output.files[0] == REPORT:
            studies = [all_studies()[name] for name in output.manifest["studies"]]
            functions.append(f"{__package__}.answer:answer")  # it is kept by the report's digest
            for study in studies:
                functions += filter(None, (study.findings, study.method, study.page_columns))
            wording = [(study.title, [vars(clock) for clock in study.timers]) for study in studies]
            shown = [[part.code for part in done], wording]
        code = tracer.code_digest(tuple(function.partition(":")[0] for function in functions))
        done.append(replace(output, code=digest([code, versions, looks, shown])))
    tracer.save()
    return done
