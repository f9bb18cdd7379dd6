"""A methods paragraph for a paper. It tells only of the devices, timers and steps that the run used."""

from collections.abc import Iterator
from pkgutil import resolve_name

import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.medians import TOO_FEW
from kernelsweep.analysis.tables import distinct
from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import HOST_CLOCK
from kernelsweep.core.text import listed, plural
from kernelsweep.outputs.report import overview
from kernelsweep.outputs.report.machine import machine_of
from kernelsweep.planning.registry import all_studies


def _timers() -> dict[str, str]:
    clocks = [HOST_CLOCK, *(backend.kernel_timer for backend in all_backends().values())]
    clocks += [clock for study in all_studies().values() for clock in study.timers]
    return {clock.name: clock.method for clock in clocks if clock}


def _scope(results: Results, ok: pd.DataFrame) -> Iterator[str]:
    machine = machine_of(results)
    place = f" on {listed(device.described for device in machine.devices)}" if machine.devices else ""
    yield f"We measured {plural(len(ok), 'configuration')} with kernelsweep{place}."
    if machine.hosts:
        yield f"The host was {listed(machine.hosts)}."
    yield f"The software was {'; '.join(machine.software)}."


def _studies(results: Results, ok: pd.DataFrame) -> Iterator[str]:
    for name, study in all_studies().items():
        if study.method and (ok["study"] == name).any():
            yield from resolve_name(study.method)(results)


def _sampling(results: Results, ok: pd.DataFrame) -> Iterator[str]:
    rule, repeats = results.config["sampling"], results.config["repeats"]
    if searched := sum("search" in details for details in ok["details"]):
        yield (
            f"For {plural(searched, 'configuration')}, launch parameters were chosen in a separate search, "
            "whose samples were not reused."
        )
    if timers := distinct(ok["timer"]):
        named = (_timers().get(str(timer), f"the '{timer}' timer") for timer in timers)
        yield f"Times came from {'; '.join(named)}. Times from different timers were never divided."
    processes = "one process" if repeats == 1 else f"{repeats} separate processes"
    # Runs from before the key `isolation` stopped at the first look.
    precise = "twice the samples" if "isolation" in results.config else "the samples"
    yield (
        f"Each configuration ran in {processes}, one at a time. We took {precise} that made the median "
        f"precise to {rule['precision_pct']:g}% (at least {rule['min_samples']}), or stopped after about "
        f"{rule['budget_s']:g} s or at {rule['max_samples']} samples."
    )
    if repeats > 1:
        yield "We report the median of the processes' medians, with a 95% interval from their spread."
    else:
        yield (
            "We report the median, with a 95% interval from the medians of consecutive stretches of the "
            "samples, which leaves out the spread between processes."
        )
    if few := int((ok["interval"] == TOO_FEW).sum()):
        yield f"For {plural(few, 'configuration')} with too few samples, the interval is their range."


def _exclusions(results: Results) -> Iterator[str]:
    summary = overview.summary(results)
    causes = {"wrong": "gave a wrong result", "failed": "failed", "skipped": "could not run on this machine"}
    counts = {cause: summary.counts[status] for status, cause in causes.items()}
    if left_out := [
        f"{plural(count, 'configuration')} that {cause}" for cause, count in counts.items() if count
    ]:
        yield f"We left out {listed(left_out)}."
    if summary.flagged:
        yield f"We kept and flagged {plural(summary.flagged, 'measurement')} with a reason for doubt."


def methods_paragraph(results: Results) -> str:
    ok = results.cells[results.cells["status"] == "ok"]
    if ok.empty:
        return " ".join(["Nothing was measured successfully.", *_exclusions(results)])
    parts = (_scope(results, ok), _sampling(results, ok), _studies(results, ok), _exclusions(results))
    return " ".join(sentence for part in parts for sentence in part)
