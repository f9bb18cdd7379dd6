"""What the back ends would hand to their compilers, so that a test can hand it to others."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from unittest import mock

import numpy as np

from kernelsweep.core.probe import Fact
from kernelsweep.toolchain import c_compiler, cuda_driver
from kernelsweep.workers.kernel_cell import Harness
from support import plan_for
from support.rma_plans import MadeUpMachine

STUDIES = "studies=[speedup,roofline,divergence,unroll] timing=[external] cores=[1] repeats=1"


def first_jobs(backend, widths, capability=(9, 0)):
    """A job for each variant of each folder of kernels/ at each width, whatever folders there are."""
    machine = MadeUpMachine(gpus=1, major=capability[0])
    machine["cuda"].details.update(minor=capability[1], resident_blocks=32)
    for device in ("cpu", "cuda"):  # the roofs' arrays grow with the cache
        machine[device].details["cache_bytes"] = 1 << 16
    machine["cpu_vectors"] = Fact("", "vectors", {"lanes": 8})
    plan = plan_for(f"{STUDIES} backends=[{backend}] widths={widths} spot_checks.widths=[]", on=machine)
    jobs = {}
    for job in plan.jobs:
        if job.cell.case == "tensor":  # test_roofline.py compiles that roof for each card
            continue
        if job.cell.backend == backend and "session" in job.options and job.device and not job.skip:
            jobs.setdefault((job.options["folder"], job.cell.variant, job.cell.width), job)
    return list(jobs.values())


class _Recorded(Exception):
    pass


@dataclass(frozen=True)
class CBuild:
    label: str
    arguments: list[str]  # without the target and the output
    source: str


def _build(harness):
    options = harness.job.options
    return harness.session.build(options["file"], options["function"], options["candidates"][0])


def c_build(job):
    """The session of the job, with its arrays bound, and the compiler's arguments."""

    def record(arguments, source=None, *_):
        raise _Recorded(arguments, source)

    harness = Harness(job)
    with mock.patch.object(c_compiler, "run_compiler", record), mock.patch.dict("os.environ"):
        try:
            _build(harness)
        except _Recorded as recorded:
            arguments, source = recorded.args
    kept = [each for each in arguments[: arguments.index("-MD")] if each not in c_compiler.native_flags()]
    return harness.session, CBuild(job.cell.label(), kept, source)


class _DeviceArray(np.ndarray):
    data = set = mock.MagicMock(ptr=0)

    def get(self, out):
        return np.asarray(self)


def _record_cuda(capability):
    cupy = sys.modules["cupy"] = mock.MagicMock()
    cupy.empty = cupy.zeros = lambda *arguments, **options: np.zeros(*arguments, **options).view(_DeviceArray)
    cuda_driver.call, cuda_driver.context_settings, builds = mock.Mock(), dict, {}
    for job in first_jobs("cuda", "[32]", capability):
        cupy.RawModule.reset_mock()
        _build(Harness(job))
        modules = {(call.kwargs["code"], call.kwargs["options"]) for call in cupy.RawModule.call_args_list}
        builds[job.options["folder"], job.cell.variant] = modules
    return builds


def cuda_builds(capability):
    """The source and the options of each module, by folder and variant. A child has the stand-in for CuPy."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(_record_cuda, capability).result()
