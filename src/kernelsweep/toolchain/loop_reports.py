"""What gcc or clang says of each loop that it compiled: vectorised and how wide, or why not."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from kernelsweep.toolchain import c_compiler

_GCC_REMARK = re.compile(r"^(.+?):(\d+):\d+: (?:optimized|missed): +(.+)", re.MULTILINE)


class Remark(NamedTuple):
    file: str
    line: int
    text: str


def report_flags(compiler: Sequence[str], report: Path) -> list[str]:
    """They make the compiler write `report`, and leave its code alone. Empty for other compilers."""
    macros = c_compiler.run_compiler(["-dM", "-E", "-x", "c", "-"], "", compiler)
    if "__clang__" in macros:
        return [f"-foptimization-record-file={report}", "-foptimization-record-passes=loop-vectorize"]
    is_gcc = "__GNUC__" in macros and not re.search("__NVCOMPILER|__INTEL_COMPILER", macros)
    return [f"-fopt-info-vec-optimized-missed={report}"] if is_gcc else []


def _of_gcc(report: str) -> Iterator[Remark]:
    """A refusal names the loop, and the remark after it gives the reason."""
    remarks = [Remark(file, int(line), text) for file, line, text in _GCC_REMARK.findall(report)]
    for remark, following in zip(remarks, [*remarks[1:], None], strict=False):
        if remark.text.startswith("loop vectorized"):
            yield remark
        elif remark.text.startswith("couldn't vectorize loop"):
            reason = following.text.removeprefix("not vectorized: ") if following else "no reason is given"
            yield remark._replace(text=f"not vectorized: {reason}")


def _of_clang(report: str) -> Iterator[Remark]:
    """Its reasons come before the refusal."""
    reasons: list[str] = []
    for record in yaml.load_all(report, yaml.BaseLoader):
        words = (value for part in record["Args"] for key, value in part.items() if key != "DebugLoc")
        text = "".join(words).removeprefix("loop not vectorized").lstrip(": ")
        if record["Name"] not in ("Vectorized", "Interleaved", "MissedDetails", "VectorizationNotBeneficial"):
            reasons.append(text)
            continue
        if record["Name"] in ("MissedDetails", "VectorizationNotBeneficial"):
            text = f"not vectorized: {reasons[0] if reasons else text or 'no reason is given'}"
        if place := record.get("DebugLoc"):
            yield Remark(place["File"], int(place["Line"]), text)
        reasons = []


def read_report(report: str) -> list[str]:
    """A line for each remark, in the order of the sources. Inlined copies of a loop may fare differently."""
    remarks = _of_clang(report) if report.startswith("---") else _of_gcc(report)
    own = (remark for remark in remarks if remark.file != "<stdin>")
    lines = (
        f"{Path(file).name}:{line}: {text}" for file, line, text in sorted(own, key=lambda each: each[:2])
    )
    return list(dict.fromkeys(lines))
