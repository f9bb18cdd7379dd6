"""Every kernel builds for the compilers, processors and GPUs that users have and this machine lacks."""

import os
import platform
import shutil
import subprocess

import numpy as np
import pytest
from support import ROOT, needs
from support.builds import c_build, cuda_builds, first_jobs

from kernelsweep.backends import INCLUDE
from kernelsweep.studies.rma.transports.build import HERE as TRANSPORTS
from kernelsweep.studies.rma.transports.cpu import C_FLAGS
from kernelsweep.toolchain import nvrtc
from kernelsweep.toolchain.tools import ToolError

# What glibc 2.41 to 2.43 add to the headers that the kernels include.
UNARY = "acospi asinpi atanpi cospi sinpi tanpi exp2m1 exp10m1 log2p1 log10p1 logp1 rsqrt"
NEW_LIBC = "".join(f"double {name}(double); float {name}f(float);\n" for name in UNARY.split()) + (
    "double atan2pi(double, double), powr(double, double), pown(double, long long int),"
    " rootn(double, long long int), compoundn(double, long long int); unsigned uabs(int);\n"
)
ARM, EMULATOR = "aarch64-linux-gnu-gcc", ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]

# Each argument is a file, mapped so that the kernel's writes reach it.
RUNNER = """
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int count, char **names) {
  void *values[count], (*call)(void **) = dlsym(dlopen(names[1], RTLD_NOW), "kernelsweep_call");
  for (int i = 2; i < count; i++) {
    const int file = open(names[i], O_RDWR);
    values[i - 2] = mmap(0, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }
  call(values);
}
"""


def compile_c(*command, source=None):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    done = subprocess.run(list(map(str, command)), input=source, capture_output=True, text=True)
    return done.stderr if done.returncode else ""


@pytest.fixture(scope="module")
def c_builds():
    needs("cc")
    jobs = [job for job in first_jobs("c", "[32,64]") if job.options["file"].endswith(".c")]
    assert {ROOT / job.options["folder"] / job.options["file"] for job in jobs} == set(
        ROOT.glob("kernels/*/cpu*.c")
    )
    return [c_build(job) for job in jobs]


@pytest.fixture
def new_libc(tmp_path):
    """Flags under which <math.h> declares what a current glibc does."""
    (tmp_path / "math.h").write_text(
        f"#pragma once\n#include_next <math.h>\n#ifndef rsqrt\n{NEW_LIBC}#endif\n"
    )
    return ["-isystem", tmp_path]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86-64's targets")
@pytest.mark.parametrize(
    ("compiler", "target", "width"), [("gcc", "haswell", 32), ("clang", "skylake-avx512", 64)]
)
@pytest.mark.slow
def test_c_kernels_build_with_a_current_libc(c_builds, new_libc, compiler, target, width):
    if compile_c(compiler, "-fopenmp", "-E", "-", source="#include <omp.h>"):
        pytest.skip(f"{compiler} has no OpenMP")
    # These are errors from GCC 14 on. Without optimising, inline assembly is still assembled.
    strict = [
        "-Werror=implicit-function-declaration",
        "-Werror=incompatible-pointer-types",
        "-Werror=int-conversion",
    ]
    flags = [f"-march={target}", *strict, *new_libc, "-O0", "-c", "-x", "c", "-", "-o", os.devnull]
    for build in (build for session, build in c_builds if session.problem.width == width):
        assert compile_c(compiler, *build.arguments, *flags, source=build.source) == "", build.label


@pytest.mark.parametrize("first", ["", "#include <math.h>\n", "#include <tgmath.h>\n"])
def test_a_users_file_still_calls_rsqrt_on_vectors(new_libc, first):
    source = f"{first}#include <kernelsweep/simd.h>\n#include <math.h>\nvec f(vec x) {{ return rsqrt(x); }}"
    flags = ["-Dreal=float", "-DWIDTH=32", f"-I{INCLUDE}", *new_libc, "-fsyntax-only", "-x", "c", "-"]
    assert compile_c("cc", *flags, source=source) == ""


def verdict_of(session, build, folder, compiler, emulator=()):
    """The spec's check of one call that a program of its own makes."""
    library, runner = folder / "kernel.so", folder / "runner"
    if not runner.exists():
        assert compile_c(*compiler, "-x", "c", "-", "-o", runner, "-ldl", source=RUNNER) == ""
    shared = ["-shared", "-x", "c", "-", "-o", library, "-lm"]
    assert compile_c(*compiler, *build.arguments, *shared, source=build.source) == "", build.label
    session.reset()
    names = dict.fromkeys([*session.inputs, *session.outputs])
    values = {"size": np.int64(session.size)}
    values |= {
        f"{name}.bin": session.array(name) if session.is_bound(name) else session.inputs[name]
        for name in names
    }
    for file, value in values.items():
        (folder / file).write_bytes(np.asarray(value).tobytes() or b"\0")
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    subprocess.run([*emulator, runner, library, *values], check=True, cwd=folder, env=environment)
    for name in session.outputs:
        output = session.array(name)
        output[...] = np.fromfile(folder / f"{name}.bin", output.dtype).reshape(output.shape)
    return session.data.judge(session.results())


@pytest.mark.qemu
@pytest.mark.slow
def test_c_kernels_are_right_on_arm(c_builds, tmp_path):
    if not shutil.which(EMULATOR[0]):
        pytest.skip("needs: apt-get install qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross")
    verdicts = {
        build.label: verdict_of(session, build, tmp_path, [ARM, "-mcpu=cortex-a76"], EMULATOR)
        for session, build in c_builds
    }
    assert {label: check.reason for label, check in verdicts.items() if not check.passed} == {}


@pytest.mark.qemu
@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", [["shm.c", "-DSIMD", "-DBEYOND_CACHE"], ["shm.c", "-DELEMENT=int"], ["memcpy.c"]]
)
def test_rma_builds_for_arm(flags):
    assert (
        compile_c(ARM, *C_FLAGS, *flags[1:], "-c", TRANSPORTS / "native" / flags[0], "-o", os.devnull) == ""
    )


@pytest.mark.parametrize("capability", [(7, 5), (8, 6), (12, 0)], ids=str)
@pytest.mark.slow
def test_first_cuda_candidates_build_for_other_gpus(tmp_path, capability):
    try:
        quickly = ["--Ofast-compile=max"] * (float(nvrtc.version()) >= 13)
    except ToolError:
        pytest.skip("needs NVRTC: KERNELSWEEP_EXTRAS=nvrtc ./bootstrap")
    builds, failures = cuda_builds(capability), {}
    folders = {path.parent for path in ROOT.glob("kernels/*/cuda*.py") if (path.parent / "spec.py").exists()}
    assert {ROOT / folder for folder, _ in builds} == folders and all(builds.values())
    rma = ("-DELEMENT=u32", "-DTHREADS=256", f"-I{TRANSPORTS}/native")
    builds["rma"] = {((TRANSPORTS / "native/cuda_ipc.cu").read_text(), rma)}
    for variant, modules in builds.items():
        for code, options in modules:
            (tmp_path / "kernel.cu").write_text(code)
            flags = [*options, *quickly, "-arch=sm_{}{}".format(*capability), "-default-device"]
            try:
                nvrtc.compile_file(tmp_path / "kernel.cu", flags)
            except ToolError as error:
                failures[variant] = str(error)
    assert failures == {}
