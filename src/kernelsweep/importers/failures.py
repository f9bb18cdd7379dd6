"""Explains what gave no figures: some lines of a log, or a whole file, where often the tool itself failed."""

import re
from collections.abc import Sequence

from kernelsweep.core.text import plural, printable
from kernelsweep.importers.log import Line, LogError, squeeze

_MOST_QUOTED = 10
_NUMBER = re.compile(r"(?<![\w.])\.?\d")
_NO_OPENCL = (
    "clpeak found no OpenCL platform: install the device's OpenCL driver, or pocl-opencl-icd for a CPU"
)
_CAUSES = {
    "Could not initialize canvas": (
        "glmark2 could not initialize its canvas because it found no display: install xvfb and run "
        "'xvfb-run -a glmark2-es2 --off-screen', or start 'weston --backend=headless' and run "
        "glmark2-es2-wayland"
    ),
    "no platforms found": _NO_OPENCL,
    "clGetPlatformIDs": _NO_OPENCL,
    "ERR_NVGPUCTRPERM": (
        "the profiler may not read the GPU's counters: run it as root, or load the NVIDIA driver with "
        "NVreg_RestrictProfilingToAdminUsers=0"
    ),
    "not supported on devices with compute capability": "nvprof cannot profile this GPU: use Nsight Compute",
    "No kernels were profiled": "the profiler saw no kernel launch: check that the program runs on its own",
    "NVPROF is profiling": "this nvprof log has no metric table: profile with '--metrics branch_efficiency'",
    "CoreMaxTime/us,": "this RMA header has no rows below it, or lacks DataSize/B",
    "==PROF==": "this Nsight Compute log has no metrics: print a saved report with 'ncu --import FILE --csv'",
}
_UNKNOWN = (
    "unknown format, or a log without results; the formats are clpeak text, XML, JSON and CSV, glmark2 text, "
    "CSV and XML, vkmark text, nvprof metric tables and traces, Nsight Compute text and CSV, the Ascend RMA "
    "CSV, and OSU put and get bandwidth"
)


def why_no_figures(text: str) -> LogError:
    if not text.strip():
        return LogError("the file is empty")
    for message, cause in _CAUSES.items():
        if (position := text.find(message)) >= 0:
            return LogError(cause, text.count("\n", 0, position) + 1)
    return LogError(_UNKNOWN)


def unread_report(unread: Sequence[Line]) -> str:
    """Empty if every number was read."""
    missed = [line for line in unread if _NUMBER.search(line.text) and not line.is_prompt]
    if not missed:
        return ""
    report = [f"{plural(len(missed), 'line')} with numbers gave no row"]
    report += [
        f"  line {line.number}: {printable(squeeze(line.text)[:100])}" for line in missed[:_MOST_QUOTED]
    ]
    if rest := missed[_MOST_QUOTED:]:
        report.append(f"  and lines {_ranges([line.number for line in rest])}")
    return "\n".join(report)


def doubt_report(line: Line) -> str:
    text = printable(squeeze(line.text)[:100])
    return f"line {line.number}: {text} gave no row; if it is cut from a name beside it, join the lines"


def cut_report(line: Line, sign: str) -> str:
    text = printable(squeeze(line.text)[:100])
    return f"line {line.number}: {text} {sign}; if something was cut from it, its row is wrong"


def _ranges(numbers: list[int]) -> str:
    present = set(numbers)
    firsts = [number for number in numbers if number - 1 not in present]
    lasts = [number for number in numbers if number + 1 not in present]
    return ", ".join(
        str(first) if first == last else f"{first}-{last}" for first, last in zip(firsts, lasts, strict=True)
    )
