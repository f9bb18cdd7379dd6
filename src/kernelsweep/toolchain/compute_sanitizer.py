"""Runs a program under NVIDIA's compute-sanitizer."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kernelsweep.toolchain.tools import ToolError, find_tool

# Each with its own options. initcheck would find nothing: a session writes all of its arrays.
_TOOLS = {
    # CuPy asks the driver for things that it may lack, so a failed request is no fault.
    "memcheck": ("--padding", "65536", "--report-api-errors", "no"),
    "racecheck": (),
    "synccheck": (),
}
# Many run at once, and Python may take long to reach its first CUDA call.
_OPTIONS = ("--max-connections", "256", "--launch-timeout", "600", "--show-backtrace", "no")
_SUMMARY = re.compile(r"^(?:ERROR|RACECHECK) SUMMARY: (\d+)", re.MULTILINE)
_FINDING = re.compile(
    r"^(?:(?:Error|Warning): )?"
    r"((?:Invalid|Race reported|Barrier error|Warp |Stack overflow|Illegal|Misaligned|Out-of-range|Malloc)"
    r".*(?:\n +\S.*){0,4})",
    re.MULTILINE,
)
_UNSUPPORTED = re.compile(r"Device not supported|not supported on (this|the current system or) device")


def _finding(tool: str, log: str, done: subprocess.CompletedProcess[str]) -> str:
    """A pass needs the tool's own word that it found nothing, and a program that ran to its end."""
    if _UNSUPPORTED.search(log):
        raise ToolError("compute-sanitizer says 'Device not supported', so it cannot check on this GPU")
    if found := _FINDING.search(log):
        return f"{tool}: {' '.join(found[1].split())[:400]}"
    summary = _SUMMARY.search(log)
    if done.returncode or not summary or int(summary[1]):
        raised = re.findall(r"^[\w.]+(?:Error|Exception): .+", done.stdout, re.MULTILINE)
        said = raised[-1] if raised else log.removeprefix("COMPUTE-SANITIZER").strip() or done.stdout
        raise ToolError(f"compute-sanitizer's {tool} gave no pass: {' '.join(said.split())[:400]}")
    return ""


def first_fault(program: Sequence[str]) -> str:
    """What the first tool to find anything has found. Raises ToolError if one could not check the program."""
    for tool, options in _TOOLS.items():
        with tempfile.NamedTemporaryFile(prefix="kernelsweep-", suffix=".log") as log:
            command = [find_tool("compute-sanitizer"), "--tool", tool, *_OPTIONS, *options]
            done = subprocess.run(
                [*command, "--log-file", log.name, *program],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                env=os.environ | {"LC_ALL": "C"},
            )
            text = re.sub(r"(?m)^=+ ?", "", Path(log.name).read_text(errors="replace"))
        if finding := _finding(tool, text, done):
            return finding
    return ""
