"""Nsight Compute's console output: the details page, the raw page and the summary per kernel."""

import re
from collections.abc import Iterator
from itertools import pairwise, zip_longest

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
_PIECE_OF_A_LAUNCH = re.compile(r"\(\d+, \d+, \d+\)x\(|, Context \d+,|, Stream \d+(?:, Device|$)")
# What is left of a launch's line that starts within its name, its shape or its date.
_NO_WHOLE_NAME = re.compile(r"$|[^A-Za-z_<]|x\(\d|.*\d:\d\d$")
_DEVICE = re.compile(r"(?:^|, )Device (\d+), CC (\d+[.,]\d+)")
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
    _refuse_cut_launches(lines)
    _refuse_wrapped_rows(lines)
    return kernel_averages(list(_metrics(lines, used)))


def doubts(lines: list[Line]) -> Iterator[tuple[Line, str]]:
    """Values end at their table's edge, unless pasting has changed the spaces."""
    for rule, rows in _tables(lines):
        if any(len(row.text) == len(rule.text) for row in rows):
            for row in rows:
                if len(row.text) < len(rule.text) and _GAP.search(row.text) and "\t" not in row.text:
                    yield row, "ends before its table's edge"


def _tables(lines: list[Line]) -> Iterator[tuple[Line, list[Line]]]:
    """Each rule that has rows below it, with those and the header above it."""
    rules = [index for index, line in enumerate(lines) if _RULE.fullmatch(line.text) and " " in line.text]
    for start, end in pairwise(rules):
        rule, rows = lines[start], lines[start + 1 : end]
        is_between_tables = any(row.text.startswith("Section: ") or row.is_boundary for row in rows)
        if rule.text == lines[end].text and not is_between_tables:
            header = [line for line in lines[start - 1 : start] if _HEADER.fullmatch(squeeze(line.text))]
            yield rule, [*header, *rows]


def _refuse_wrapped_rows(lines: list[Line]) -> None:
    """Both pieces may look like rows, but together they are as wide as the table."""
    for rule, rows in _tables(lines):
        for above, below in pairwise(rows):
            if above.width + below.width == rule.width and _GAP.search(above.text + below.text):
                raise LogError(f"this seems to be the rest of the row above; {WRAPPED}", below.number)


def _refuse_cut_launches(lines: list[Line]) -> None:
    """Their metrics would go to the kernel before. A launch is indented by two less than its first table."""
    for line, below in pairwise(lines):
        text = squeeze(line.text)
        starts_table = below.text.startswith("Section: ") or _HEADER.fullmatch(squeeze(below.text))
        if _LAUNCH.search(text) or _RULE.fullmatch(text) or text.startswith("Section: "):
            continue
        is_in_place = starts_table and 0 < below.indent - line.indent <= 2 and line.number == below.number - 1
        is_caption = not line.indent or line.starts_output or text.startswith("#")
        if _PIECE_OF_A_LAUNCH.search(text) or (is_in_place and not is_caption):
            raise LogError(f"this launch's line is cut short; complete it, or {WRAPPED}", line.number)


def _is_whole_name(kernel: str) -> bool:
    brackets = [("(", ")")] if "operator" in kernel else [("(", ")"), ("<", ">")]
    is_balanced = all(kernel.count(left) == kernel.count(right) for left, right in brackets)
    return is_balanced and not _NO_WHOLE_NAME.match(kernel)


def _metrics(lines: list[Line], used: set[int]) -> Iterator[Metric]:
    devices = Devices("ncu")
    process = launch = rows = table_width = advice_indent = 0
    invocations = value_columns = 1
    kernel = number = capability = ""
    in_table = in_advice = has_ended = False
    since_launch: set[str] = set()
    for line, below in zip_longest(lines, lines[1:]):
        text = squeeze(line.text)
        if gpu := _DEVICE.search(text):
            number, capability = gpu.groups()
        if _PROCESS.fullmatch(text):
            process, in_table, has_ended = line.number, False, False
            used.add(line.number)
        elif found := _LAUNCH.search(text):
            kernel = _AFTER_NAME.split(text, maxsplit=1)[0]
            if not _is_whole_name(kernel):
                raise LogError(f"this launch lacks the start of its kernel's name; {WRAPPED}", line.number)
            if not gpu and not found[1]:  # only a summary names its device on a line above
                number = capability = ""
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
                advice_indent = line.indent
                used.add(line.number)
        elif in_table and not text.startswith("==") and (row := _split_row(line.text, value_columns)):
            if row == (DEVICE_NAME, "", "") and below:
                raise LogError(f"this row lacks the device's name; {WRAPPED}", line.number)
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
            may_start_name = line.indent < advice_indent and below and _LAUNCH.search(below.text)
            if not may_start_name:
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
    if is_number(values[-1]) and not all(is_number(each) or _STAND_IN.search(each) for each in values):
        return None  # A summary's row that lacks its last columns.
    if "__" in words[0]:
        return words[0], " ".join(words[1:]), values[-1]
    if not (is_number(values[-1]) or _STAND_IN.search(values[-1]) or _GAP.search(text.strip())):
        return None  # A message from the driver or the program.
    if len(columns) > 1:
        return squeeze(" ".join(columns[:-1])), columns[-1], values[-1]
    if len(words) > 1 and (_UNIT.fullmatch(words[-1]) or words == ["#", "SMs", "SM"]):
        return " ".join(words[:-1]), words[-1], values[-1]
    return head, "", values[-1]
