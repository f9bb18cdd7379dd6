"""A methods paragraph for a paper. It tells only of the devices, timers and steps that the run used."""

from collections.abc import Iterable, Iterator

import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics import DRAWS
from kernelsweep.report import overview
from kernelsweep.text import plural

_TIMERS = {
    "host": "the host's clock around the call and its synchronisation",
    "cupti": "the summed device time of a call's kernels, memsets and copies from CUPTI",
    "cpu_kernel": "the time spent inside the CPU kernel",
    "vulkan": "Vulkan device timestamps",
    "opencl_event": "OpenCL event timestamps",
    "rma_cpu_clock": "the clock of the core that runs a round of remote memory access",
    "rma_gpu_clock": "the cycle counter of the GPU block that runs a round of remote memory access",
    "glmark2": "glmark2's own mean frame time",
}


def _listed(items: Iterable[object], last: str = "and") -> str:
    *others, final = map(str, items)
    return f"{', '.join(others)} {last} {final}" if others else final


def _distinct(column: pd.Series) -> list[object]:
    return sorted(set(column.dropna()) - {""})


def _scope(results: Results, ok: pd.DataFrame) -> Iterator[str]:
    devices = [(device.identities or [device.name])[0] for device in overview.devices(results)]
    place = f" on {'; '.join(devices)}" if devices else ""
    yield f"We measured {plural(len(ok), 'configuration')} with kernelsweep{place}."
    yield f"The software was {'; '.join(overview.software(results))}."
    suite = ok[ok["study"] == "speedup"]
    if not suite.empty:
        cores = _distinct(suite["cores"])
        threads = f", with {_listed(cores, 'or')} CPU thread{'s' * (cores != [1])}" if cores else ""
        widths = _listed((f"{width}-bit" for width in _distinct(suite["width"])), "or")
        yield (
            f"We ran {_listed(_distinct(suite['algorithm']))} on {_listed(_distinct(suite['backend']))}, "
            f"in {widths} precision{threads}."
        )
        yield (
            "These kernels got the same seeded inputs on every back end, and each result was checked "
            "against a float64 reference before it was timed. The first call, which compiles, was left "
            "out, and memory-bound kernels ran with a cold cache."
        )


def _sampling(results: Results, ok: pd.DataFrame) -> Iterator[str]:
    rule, repeats = results.config["sampling"], results.config["repeats"]
    if searched := sum("search" in details for details in ok["details"]):
        yield (
            f"For {plural(searched, 'configuration')}, launch parameters were chosen in a separate search, "
            "whose samples were not reused."
        )
    if timers := _distinct(ok["timer"]):
        named = (_TIMERS.get(str(timer), f"the '{timer}' timer") for timer in timers)
        yield f"Times came from {'; '.join(named)}. Times from different timers were never divided."
    processes = "a fresh process" if repeats == 1 else f"{repeats} fresh processes"
    yield (
        f"Each configuration ran in {processes}, one at a time. Sampling stopped once the 95% interval of "
        f"the median was within {rule['precision_pct']:g}% of it (after at least {rule['min_samples']} "
        f"samples), after {rule['budget_s']:g} s, or at {rule['max_samples']} samples."
    )
    if (ok["study"] == "rma").any():
        yield "Remote memory access instead ran a fixed number of rounds, and every byte was verified."
    median = "the median" if repeats == 1 else "the median of the processes' medians"
    spread = (
        ", which leaves out the spread between processes"
        if repeats == 1
        else ", widened by Student's t for the spread between processes"
    )
    yield f"We report {median} with a 95% bootstrap interval ({DRAWS:,} draws){spread}."


def _comparisons(results: Results, ok: pd.DataFrame) -> Iterator[str]:
    if "speedup" in results.studies and (ok["study"] == "speedup").any():
        yield (
            "Speedup is the time of the fastest correct non-Taichi implementation, with the same device, "
            "work, precision, timer and thread count, over Taichi's time."
        )
    if ok["roof_pct"].notna().any():
        yield (
            "Roofs were measured on the same device: the best of read, write, copy and triad for "
            "bandwidth (1 GB is 10^9 bytes), and fused multiply-adds for arithmetic."
        )


def _exclusions(results: Results) -> Iterator[str]:
    summary = overview.summary(results)
    causes = {"wrong": "gave a wrong result", "failed": "failed", "skipped": "could not run on this machine"}
    counts = {cause: summary.counts[status] for status, cause in causes.items()}
    if left_out := [
        f"{plural(count, 'configuration')} that {cause}" for cause, count in counts.items() if count
    ]:
        yield f"We left out {_listed(left_out)}."
    if summary.flagged:
        yield f"We kept and flagged {plural(summary.flagged, 'measurement')} with a reason for doubt."


def methods_paragraph(results: Results) -> str:
    ok = results.cells[results.cells["status"] == "ok"]
    if ok.empty:
        return " ".join(["Nothing was measured successfully.", *_exclusions(results)])
    parts = (_scope(results, ok), _sampling(results, ok), _comparisons(results, ok), _exclusions(results))
    return " ".join(sentence for part in parts for sentence in part)
