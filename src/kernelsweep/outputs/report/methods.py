"""The methods for a paper. Each statement follows from the run's shards."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pkgutil import resolve_name

from kernelsweep.analysis.cells import records
from kernelsweep.analysis.measured import FLAGS, KERNEL_STUDIES, MeasuredCell
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.medians import ACROSS_PROCESSES, ONE_PROCESS, TOO_FEW
from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import HOST_CLOCK
from kernelsweep.core.text import duration, listed, plural
from kernelsweep.outputs.report.machine import machine_of
from kernelsweep.planning.registry import all_studies

_MOST_REASONS = 4
_INTERVALS = {
    ACROSS_PROCESSES: "the median of its processes' medians, with a 95% interval from their spread",
    ONE_PROCESS: "the median, with a 95% interval from the medians of consecutive stretches of the samples, "
    "which leaves out the spread between processes",
    TOO_FEW: "the median and the range of the samples, which are too few for a 95% interval",
}


def _count(cells: int) -> str:
    return plural(cells, "configuration")


def _setup(results: Results, ok: Sequence[MeasuredCell]) -> Iterator[str]:
    machine = machine_of(results)
    place = f" on {listed(device.described for device in machine.devices)}" if machine.devices else ""
    yield f"We measured {_count(len(ok))} with kernelsweep{place}."
    if machine.hosts:
        yield f"The {'hosts were' if len(machine.hosts) > 1 else 'host was'} {listed(machine.hosts)}."
    yield f"The software was {listed(machine.software)}."


def _timers(ok: Sequence[MeasuredCell]) -> Iterator[str]:
    clocks = [HOST_CLOCK, *(backend.kernel_timer for backend in all_backends().values())]
    clocks += [clock for study in all_studies().values() for clock in study.timers]
    methods = {clock.name: clock.method for clock in clocks if clock}
    timers = Counter(cell.timer for cell in ok if cell.timer)
    for timer, count in timers.most_common():
        own = [cell for cell in ok if cell.timer == timer]
        studies = list(dict.fromkeys(cell.study for cell in own))
        modes = listed(sorted({cell.timing for cell in own}))
        where = f"the {listed(studies)} {'studies' if len(studies) > 1 else 'study'}"
        yield (
            f"For {_count(count)} of {where}, "
            f"times came from {methods.get(timer, f'the timer {timer}')} (timing mode {modes})."
        )
    if len(timers) > 1:
        yield "Times from different timers were never divided."


def _sampling(results: Results, ok: Sequence[MeasuredCell]) -> Iterator[str]:
    shards = [shard for cell in ok if cell.samples for shard in cell.shards]
    if not shards:
        return
    repeats = sorted({cell.repeats for cell in ok if cell.samples})
    processes = "one process" if repeats == [1] else f"{listed(repeats, 'or')} separate processes"
    yield f"Each configuration ran in {processes}, and no two were timed at once."
    if all(cell.details.get("in_turns") for cell in ok):
        yield "A problem's implementations shared that process, and took their samples in turns."
    provenance = shards[0]["provenance"]
    # Runs from before the key `isolation` stopped at the first look.
    amount = "twice the samples" if "isolation" in {*results.config, *provenance["job"]} else "the samples"
    rule = provenance.get("sampling") or results.config["sampling"]
    are_kernels = all(cell.study in KERNEL_STUDIES for cell in ok)
    yield (
        f"{'A' if are_kernels else 'Unless its study says otherwise, a'} process took {amount} that made the "
        f"median precise to {rule['precision_pct']:g}%, but no more than {rule['max_samples']:,}. It stopped "
        f"earlier once {rule['budget_s']:g} s had passed, except that slow calls were given longer."
    )
    counts = [len(shard["samples_s"]) for shard in shards]
    longest = duration(max(sum(shard["samples_s"]) for shard in shards))
    taken = f"{min(counts):,} to {max(counts):,}" if min(counts) < max(counts) else f"{max(counts):,}"
    yield f"A process had {taken} samples, which added up to at most {longest}."
    claims = Counter(cell.interval for cell in ok if cell.samples)
    for claim, count in claims.most_common():
        which = _count(count) if len(claims) > 1 else "each configuration"
        yield f"For {which}, we report {_INTERVALS[claim]}."
    if searched := sum("search" in cell.details for cell in ok):
        yield (
            f"For {_count(searched)}, launch parameters were chosen in a separate search, "
            "whose samples were not reused."
        )


def _exclusions(cells: Sequence[MeasuredCell]) -> Iterator[str]:
    statuses = Counter(cell.status for cell in cells)
    causes = {"wrong": "gave a wrong result", "failed": "failed"}
    if broken := [
        f"{_count(count)} that {causes[status]}" for status, count in statuses.items() if status in causes
    ]:
        yield f"We left out {listed(broken)}."
    reasons = Counter(cell.reason.rstrip(".") for cell in cells if cell.status == "skipped")
    for reason, count in reasons.most_common(_MOST_REASONS):
        yield f"We skipped {_count(count)} ({reason})."
    if rest := sum(count for _, count in reasons.most_common()[_MOST_REASONS:]):
        yield f"We skipped {rest:,} more for other reasons."
    flags = Counter(flag for cell in cells for flag in cell.flags.split(";") if flag)
    for flag, count in flags.most_common():
        doubt = FLAGS.get(flag, f"the flag {flag} was raised")
        yield f"We kept {plural(count, 'measurement')} in which {doubt}."
    unchecked = Counter(flag for cell in cells for flag in cell.details.get("unchecked", ()))
    for flag, count in unchecked.most_common():
        yield f"For {_count(count)}, the driver would not tell whether {FLAGS[flag]}."


def methods_text(results: Results) -> str:
    """A paragraph each for the machine, the timing, each study and what was left out."""
    cells = records(results.cells)
    if not (ok := [cell for cell in cells if cell.status == "ok"]):
        return " ".join(["Nothing was measured successfully.", *_exclusions(cells)])
    ran = {cell.study for cell in ok}
    studies = [study for name, study in all_studies().items() if study.method and name in ran]
    paragraphs = [
        _setup(results, ok),
        [*_timers(ok), *_sampling(results, ok)],
        *(resolve_name(study.method)(results) for study in studies),
        _exclusions(cells),
    ]
    return "\n\n".join(filter(None, map(" ".join, paragraphs)))
