"""`check --sanitize` finds faults that give the right result, and passes nothing that it could not check."""

import re
import shutil
import sys

import pytest

from kernelsweep.toolchain.compute_sanitizer import first_fault
from kernelsweep.toolchain.tools import ToolError

CHECK = ["-m", "kernelsweep", "check", "--sanitize", "algorithms=reduce", "widths=32", "sizes.reduce=[1001]"]
SUM = """#include <stdlib.h>
void run(int64_t n, const real *x, real *total) {
  volatile real unused = 0;
  %s
  *total = unused = 0;
  for (int64_t i = 0; i < n; i++) *total += x[i];
}
"""
IN_C = {
    "cpu_sound.cpp": ("", "ok"),
    "cpu_next.c": ("unused = x[n];", r"wrong: it reads .* byte 4004 of x, which has 4004 \(cpu_next.c:4\)"),
    "cpu_far.c": ("unused = x[-5 * n];", "wrong: it reads out of bounds: 4 bytes at byte -20020 of x"),
    "cpu_freed.c": ("real *volatile own = malloc(8); free(own); unused = *own;", "wrong: .*use-after-free"),
    "cpu_overflow.c": ("unused = (int)n * 10000000;", "wrong: undefined .* cpu_overflow.c:4: signed integer"),
}


def verdicts(output):
    return dict(re.findall(r"sanitize reduce \w+ (\w+) .*?: (.*)", output))


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_in_c(project, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    files = IN_C if compiler == "gcc" else {"cpu_next.c": IN_C["cpu_next.c"]}
    project.edit("kernels/reduce/spec.py", "[1, 70001]", "[1001]")
    project.write({f"kernels/reduce/{file}": SUM % line for file, (line, _) in files.items()})
    toolchain = f"toolchains.own.cc={compiler}"
    found = verdicts(project.run(*CHECK, "backends=c", toolchain, status=1))
    assert found.pop("tuned") == "ok" and len(found) == len(files)
    for file, (_, expected) in files.items():
        assert re.match(expected, found[file.removeprefix("cpu_").partition(".")[0]])


@pytest.mark.slow
def test_it_is_refused_where_nothing_would_be_sanitized(project):
    assert "no cell of theirs can run" in project.run(*CHECK, "backends=numpy", status=2)


CLEAN = {
    "memcheck": "ERROR SUMMARY: 0 errors",
    "racecheck": "RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)",
    "synccheck": "ERROR SUMMARY: 0 errors",
}


@pytest.fixture
def answering(tmp_path, monkeypatch):
    """Puts a compute-sanitizer on PATH whose tools write these logs."""

    def install(status=0, **logs):
        for tool, log in (CLEAN | logs).items():
            lines = ["COMPUTE-SANITIZER", *log.splitlines()]
            (tmp_path / tool).write_text("".join(f"========= {line}\n" for line in lines))
        script = (
            f'#!/bin/sh\ntool=$2\nwhile [ "$1" != --log-file ]; do shift; done\ncp {tmp_path}/$tool "$2"\n'
        )
        (tmp_path / "compute-sanitizer").write_text(f"{script}exit {status}\n")
        (tmp_path / "compute-sanitizer").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    return install


def test_a_warning_of_racecheck_is_a_fault(answering):
    answering()
    assert first_fault([sys.executable]) == ""
    answering(
        racecheck="Warning: Race reported between Read access at deal+0x10 in a.cu:9\n"
        "    and Write access at deal+0x20 in a.cu:7 [4 hazards]\n\n"
        "RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)"
    )
    assert re.fullmatch(r"racecheck: Race .*a.cu:9 and Write .*hazards\]", first_fault([sys.executable]))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"memcheck": "Error: Device not supported. Please refer to it\nERROR SUMMARY: 1 error"}, "this GPU"),
        ({"synccheck": "Error: Something new\nERROR SUMMARY: 1 error"}, "synccheck gave no pass: .*new"),
        ({"memcheck": "Error: Target application terminated before first instrumented API call"}, "no pass"),
        ({"racecheck": ""}, "racecheck gave no pass"),
        ({"status": 1}, "memcheck gave no pass"),
    ],
)
def test_a_tool_that_could_not_check_gives_no_pass(answering, answer, message):
    answering(**answer)
    with pytest.raises(ToolError, match=message):
        first_fault([sys.executable])


CUDA_SUM = """extern "C" __global__ void sum(const real *x, real *total, int n) {
  __shared__ volatile real shared;
  if (FAULT == 1 && threadIdx.x == 0) shared = x[n];
  if (FAULT == 2) shared = threadIdx.x == 0 ? 1 : shared + 1;
  if (threadIdx.x) return;
  real sum = 0;
  for (int i = 0; i < n; i++) sum += x[i];
  *total = sum;
}
"""
CUDA_VARIANT = """
@variant("cuda")
def {name}(run):
    kernel = run.kernel("sum", "sum.cu", FAULT={fault})
    arguments = (run.array("x"), run.array("total"), np.int32(run.size))
    return lambda: kernel((1,), (64,), arguments)
"""


@pytest.mark.gpu
def test_in_cuda(project):
    variants = [
        CUDA_VARIANT.format(name=name, fault=fault) for fault, name in enumerate(["ok", "next", "race"])
    ]
    imports = "import numpy as np\nfrom kernelsweep.plugin import variant\n"
    project.edit("kernels/reduce/spec.py", "[1, 70001]", "[1001]")
    project.write(
        {"kernels/reduce/sum.cu": CUDA_SUM, "kernels/reduce/cuda_own.py": imports + "".join(variants)}
    )
    output = project.run(*CHECK, "backends=cuda", status=1)
    found = verdicts(output)
    if "Device not supported" in output:
        assert all(verdict.startswith("failed") for verdict in found.values())
        pytest.skip("compute-sanitizer does not support this GPU")
    assert (found["ok"], found["tuned"], found["plain"]) == ("ok", "ok", "ok")
    assert found["next"].startswith("wrong: memcheck: Invalid __global__ read")
    assert found["race"].startswith("wrong: racecheck: Race reported")
