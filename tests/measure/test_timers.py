"""Each timer on a known delay. The bounds tell device time from host time; they are no speed target."""

import time

import numpy as np
import pytest
from support import needs

from kernelsweep.measure.timers import host_timer

DEVICE_S, HOST_S = 0.02, 0.015
SPEC = """
from kernelsweep.plugin import Cost, Expected
def inputs(problem): return {}
def outputs(problem): return {"out": (1,)}
def reference(problem, inputs): return {"out": Expected(1.0, 0.0)}
def cost(problem): return Cost(flops=1, bytes=1, footprint=1, memory_bound=False)
"""
# The size is the delay in microseconds.
C = """
#include <unistd.h>
void run(int64_t microseconds, real *out) { usleep(microseconds); *out = 1; }
"""
CUDA = """
extern "C" __global__ void spin(real *out, long long nanoseconds) {
  long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < nanoseconds);
  *out = 1;
}
"""
CUDA_IMPL = f"""
import time, numpy
from kernelsweep.plugin import variant
@variant("cuda")
def two_halves(run):
    spin, arguments = run.kernel("spin"), (run.array("out"), numpy.int64(run.size * 500))
    return lambda: (spin((1,), (1,), arguments), time.sleep({HOST_S}), spin((1,), (1,), arguments))
"""
# Taichi has no sleep, so the kernel's length is found with the host's clock and saved in `delay`.
TAICHI = """
import pathlib, time
import taichi as ti
from kernelsweep.plugin import variant
@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def chain(run):
    @ti.kernel
    def spin(out: ti.types.ndarray(), turns: int):
        out[0] = 1  # first, or the loop's store would be dead and the loop removed
        for i in range(run.size):
            value = ti.u32(i)
            for _ in range(turns):
                value = (value ^ (value >> 7)) * 1664525 + 1
            if value == 12345:
                out[0] = 2
    out, times = run.array("out"), []
    for _ in range(15):
        started = time.perf_counter()
        spin(out, 50000)
        run.synchronize()
        times.append(time.perf_counter() - started)
    pathlib.Path("delay").write_text(str(min(times)))
    return lambda: spin(out, 50000)
"""


@pytest.fixture
def delay(project):
    folder = project.folder / "kernels/delay"
    folder.mkdir()
    files = {
        "spec.py": SPEC,
        "cpu.c": C,
        "cuda.cu": CUDA,
        "cuda_impl.py": CUDA_IMPL,
        "taichi_impl.py": TAICHI,
    }
    for name, text in files.items():
        (folder / name).write_text(text)

    def measure(backend, timing, size):
        grid = (
            f"studies=[speedup] algorithms=[delay] backends=[{backend}] timing=[{timing}] sizes.delay={size}"
        )
        (shard,) = project.measure(f"{grid} sampling.budget_s=0.1")
        assert shard["status"] == "ok", shard["reason"]
        return min(shard["samples_s"])

    return measure


def test_the_host_timer_includes_the_wait_for_the_device():
    pending = []
    timer = host_timer(lambda: time.sleep(pending.pop()) if pending else None)
    assert DEVICE_S <= min(timer(lambda: pending.append(DEVICE_S)) for _ in range(5)) < 2 * DEVICE_S


@pytest.mark.parametrize("timing", ["external", "kernel"])
@pytest.mark.slow
def test_c(delay, timing):
    needs("cc")
    assert DEVICE_S <= delay("c", timing, int(DEVICE_S * 1e6)) < 2 * DEVICE_S


@pytest.mark.gpu(alone=True)
def test_cupti_covers_a_calls_kernels_and_leaves_out_the_host(delay):
    assert delay("cuda", "kernel", int(DEVICE_S * 1e6)) == pytest.approx(DEVICE_S, rel=0.02)
    assert delay("cuda", "external", int(DEVICE_S * 1e6)) >= HOST_S + DEVICE_S / 2


@pytest.mark.parametrize(
    ("backend", "device"),
    [
        ("taichi_cpu", "cpu"),
        ("taichi_vulkan", "vulkan"),
        pytest.param("taichi_cuda", "cuda", marks=pytest.mark.gpu(alone=True)),
    ],
)
@pytest.mark.slow
def test_taichis_kernel_timer_agrees_with_the_hosts_clock(delay, project, backend, device):
    needs(device)
    measured = delay(backend, "kernel", 256)
    assert abs(np.log(measured / float((project.folder / "delay").read_text()))) < np.log(3)
    assert measured > 2e-5  # no device takes the chain's 150,000 dependent steps faster
