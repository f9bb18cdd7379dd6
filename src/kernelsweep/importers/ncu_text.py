"""Nsight Compute's console output: the details page, the raw page and the summary per kernel."""

import re
from collections.abc import Iterator

from kernelsweep.importers.log import Line, LogError, squeeze
from kernelsweep.importers.ncu_metrics import DEVICE_NAME, Metric, kernel_averages, ncu_device
from kernelsweep.importers.numbers import is_number, parse_count
from kernelsweep.importers.reading import Devices, Reading
from kernelsweep.importers.wrapping import WRAPPED

SIGNATURES = ("metric unit", r"context \d+, stream \d", r"invocations \d")
DESCRIPTION = r"==[A-Z]+== |Section: |Device \d+, CC "

_PROCESS = re.compile(r"\[\d+\] [^@]+@\S+")
_LAUNCH = re.compile(r", (?:Context \d+, Stream \d+|Invocations (\d+))")
# What follows the kernel's name: the launch's shape, or in older versions its date.
_AFTER_NAME = re.compile(
    r" \(\d+, \d+, \d+\)x\(|, \d{4}-\w+-\d+ |, (?:Block Size|Context|Device|Invocations) \d"
)
_DEVICE = re.compile(r"(?:^|, )Device (\d+), CC ([\d.]+)")
_HEADER = re.compile(r"Metric Name Metric Unit (?:Metric Value|(Minimum Maximum Average))")
_RULE = re.compile(r"-{3}[- ]*")
_ADVICE = re.compile(r"(?:OPT|INF|WRN|ERR)\b")
# Anything else between one launch's last table and the next launch is the writer's, and parts two runs.
_NO_REMARK = re.compile(r"(?i)\W*$|==|\[\w+\] |.*\b(?:warning|error)\b")
_GAP = re.compile(r"\s{2,}|\t")
_STAND_IN = re.compile(r"n/a|\binf\b|\bnan\b|^-\d", re.IGNORECASE)
_UNIT = re.compile(
    r"%|(?:[numKMGT]?(?:second|byte|hz)|[num]?s|cycle|inst|warp|block|thread|register|sector|request|branches)"
    r"(?:/\w+)?"
)


def read(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    return kernel_averages(list(_metrics(lines, used)))


def _metrics(lines: list[Line], used: set[int]) -> Iterator[Metric]:
    devices = Devices("ncu")
    process = launch = rows = table_width = 0
    invocations = value_columns = 1
    kernel = number = capability = ""
    in_table = in_advice = has_ended = False
    since_launch: set[str] = set()
    for line in lines:
        text = squeeze(line.text)
        if gpu := _DEVICE.search(text):
            number, capability = gpu.groups()
        if _PROCESS.fullmatch(text):
            process, in_table, has_ended = line.number, False, False
            used.add(line.number)
        elif found := _LAUNCH.search(text):
            kernel = _AFTER_NAME.split(text, maxsplit=1)[0]
            if not kernel or kernel.count("(") != kernel.count(")") or kernel.startswith("("):
                raise LogError(f"this launch lacks the start of its kernel's name; {WRAPPED}", line.number)
            process, since_launch = line.number if has_ended else process, set()
            launch, rows, in_table, in_advice, has_ended = line.number, 0, False, False, False
            invocations, value_columns = parse_count(found[1] or "1") or 1, 3 if found[1] else 1
            used.add(line.number)
        elif header := _HEADER.fullmatch(text):
            in_table, rows, value_columns = True, 0, 3 if header[1] else 1
            used.add(line.number)
        elif text.startswith("Section: "):
            in_table, rows, in_advice = bool(launch), 0, False
        elif _RULE.fullmatch(text):
            # Rules stand above and below the rows, and old versions print no header between them.
            in_table = not rows and (in_table or bool(launch))
            table_width = len(line.text)
        elif line.is_boundary or text.startswith("# ") or _ADVICE.match(text):
            in_table, rows, in_advice = False, rows or 1, bool(_ADVICE.match(text))
            has_ended = has_ended or not in_advice
            if in_advice:
                used.add(line.number)
        elif in_table and not text.startswith("==") and (row := _split_row(line.text, value_columns)):
            rows += 1
            # An excerpt may lack the launch's line too: then a metric that comes again starts another run.
            if has_ended and row[0] in since_launch:
                process, since_launch = line.number, set()
            since_launch.add(row[0])
            if line is lines[-1] and _GAP.search(line.text) and len(line.text) < table_width:
                row = (row[0], row[1], "")  # values end at the table's edge, so the file ends inside this one
            used.add(line.number)
            device = ncu_device(devices, number, capability, process)
            yield Metric(device, kernel, launch, *row, invocations)
        elif in_advice:
            used.add(line.number)
        elif rows and not (in_table or _NO_REMARK.match(text)):
            has_ended = True


def _split_row(text: str, value_columns: int) -> tuple[str, str, str] | None:
    """The name, the unit and the last value. Names hold spaces, and the unit may be absent."""
    if text.lstrip().startswith(DEVICE_NAME):
        return DEVICE_NAME, "", squeeze(text).removeprefix(DEVICE_NAME).strip()
    head, *values = text.replace("(!) ", "(!)").strip().rsplit(maxsplit=value_columns)
    if not values:
        return None
    words = head.split()
    columns = _GAP.split(head)
    if len(values) < value_columns:
        return None if "__" not in head else (head, "", "")
    if "__" in words[0]:
        return words[0], " ".join(words[1:]), values[-1]
    if not (is_number(values[-1]) or _STAND_IN.search(values[-1]) or _GAP.search(text.strip())):
        return None  # A message from the driver or the program.
    if len(columns) > 1:
        return squeeze(" ".join(columns[:-1])), columns[-1], values[-1]
    if len(words) > 1 and (_UNIT.fullmatch(words[-1]) or words == ["#", "SMs", "SM"]):
        return " ".join(words[:-1]), words[-1], values[-1]
    return head, "", values[-1]
