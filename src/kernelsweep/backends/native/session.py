"""Sessions whose arrays and calls are in a host program. The checks read what that program computed."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kernelsweep.backends.native import libraries
from kernelsweep.backends.native.build import Host
from kernelsweep.backends.native.program import Files, Program
from kernelsweep.backends.native.recording import (
    RECORDED_CALLS,
    CannotReplay,
    RemoteArray,
    Span,
    Step,
    common_steps,
)
from kernelsweep.backends.session import GUARD_BYTES, GUARD_VALUE, Bound, HostSession, Layout, Session
from kernelsweep.core.cell import Job
from kernelsweep.core.files import digest
from kernelsweep.core.spec import Kernels
from kernelsweep.machine import cpus
from kernelsweep.measure import sharing, turns
from kernelsweep.measure.problem_data import ProblemData
from kernelsweep.measure.timers import Coverage, Timer
from kernelsweep.plugin import Call, Problem
from kernelsweep.toolchain import c_compiler, cuda_driver

# The host program's sequences: the launches of a variant's set-up, of its call, of the least call,
# and of a flush that needs a kernel.
SET_UP, CALL, EMPTY, EVICT = range(4)


@dataclass(frozen=True)
class Replay:
    """A call. Each of the commands `call`, `time` and `trace` waits for the device, and tells the seconds."""

    program: Program
    sequence: int

    def __call__(self, command: str = "call") -> float:
        return float(self.program.ask(f"{command} {self.sequence}"))


@dataclass(frozen=True)
class Held:
    """One of the spec's arrays, as the host program holds it."""

    span: Span
    layout: np.ndarray
    unpack: Layout | None


class NativeSession(Session):
    """Each build starts a program of its own. `files` are the modules of the current one."""

    host: Host
    program: Program
    files: Files
    has_start_guards = True

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        super().__init__(job, algorithm, problem)
        self.guard_spans: list[Span] = []
        self._steps: list[Step] = []
        self._start_up: dict[str, float] = {}

    @abstractmethod
    def _export(self, steps: Sequence[Step]) -> Files:
        """The modules that these steps launch from."""

    @abstractmethod
    def _empty_steps(self) -> list[Step]: ...

    @contextmanager
    def _recording(self) -> Iterator[None]:
        """Within this, a launch is only added to the steps."""
        yield

    def _record(self, step: Step) -> None:
        self._steps.append(step)

    def _steps_of(self, call: Call) -> list[Step]:
        self._steps = []
        with self._recording():
            call()
        return self._steps

    @property
    def _work(self) -> str:
        """The same for all cells that export the same."""
        cell = vars(self.job.cell) | {"study": "", "timing": ""}
        return digest([self.data.key, cell])

    def _start_program(self) -> Program:
        executable = self.host.executable(self._compiler())
        with turns.alone():  # it is timed, and would take twice as long beside other cells
            return Program(executable, cpus.choose(self.cores), self._variables(), self._device_index())

    def _compiler(self) -> list[str]:
        return c_compiler.command()

    def _variables(self) -> dict[str, str]:
        return {}

    def _device_index(self) -> int:
        return 0

    def end_program(self) -> None:
        if program := vars(self).pop("program", None):
            program.close()

    def build(
        self, file: str, function: str, tuning: dict[str, Any], data: ProblemData | None = None
    ) -> Call:
        self.end_program()
        before_program = turns.clock()
        self.program, self.guard_spans, self._steps = self._start_program(), [], []
        started = turns.clock()
        with self._recording():
            call = super().build(file, function, tuning, data)
        set_up, steps = self._steps, common_steps([self._steps_of(call) for _ in range(RECORDED_CALLS)])
        if not self._bound.keys() >= self.outputs.keys():
            raise CannotReplay("it returns an output, in place of writing one from `run.array`")

        def export() -> tuple[Files, float]:
            return self._export([*set_up, *steps]), turns.clock() - started - self.transfer_s

        # A later build of the run takes what the first has exported.
        key = ["export", self._work, self._built_on.key, self.job.sources, self.job.environment]
        key += [file, function, tuning]
        self.files, export_s = sharing.once(key, export, is_build=True)
        with turns.alone():
            load_s = self.program.load(self.files, {SET_UP: set_up, CALL: steps})
            if set_up:
                self.program.do(f"call {SET_UP}")
            first_call_s = float(self.program.do(f"call {CALL}"))
        self._start_up = {
            "export_s": export_s,
            "module_bytes": sum(map(len, self.files.values())),
            "module_load_s": load_s,
            "first_call_s": first_call_s,
        }
        # A GPU's runtime starts more slowly beside other cells, even while those are paused.
        if self.job.computes_on_cpu or not turns.has_company():
            self._start_up["runtime_start_s"] = self.program.start_s
        self.transfer_s += started - before_program  # which is no part of the kernel's `compile_s`
        return Replay(self.program, CALL)

    def details(self) -> dict[str, Any]:
        return self._start_up

    def empty_call(self) -> Call:
        steps = self._empty_steps()
        self.program.load(self._export(steps), {EMPTY: steps})
        return Replay(self.program, EMPTY)

    def synchronize(self) -> None:
        """The program answers once the device has finished."""

    def external_timer(self) -> Timer:
        def timed(call: Any) -> float:
            return call("time")

        return timed

    def coverage(self, call: Call) -> Coverage | None:
        """A recorded call is nothing but launches."""
        return None

    def _allocated_by(self, call: Call) -> int | None:
        return None

    def release(self) -> bool:
        self.end_program()
        return True

    def held(self, name: str) -> Held | None:
        bound = self._bound.get(name)
        return Held(bound.device.span, bound.device.layout, bound.unpack) if bound else None

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        layout = np.empty(shape, dtype)
        before, after = GUARD_BYTES * self.has_start_guards, self._end_guard_bytes(layout.nbytes)
        buffer = self.program.allocate(before + layout.nbytes + after)
        guards = {"start": Span(buffer, 0, before), "end": Span(buffer, before + layout.nbytes, after)}
        for side, span in guards.items():
            if span.length:
                self.program.fill(span, np.uint8(GUARD_VALUE))
                self.guard_spans.append(span)
                self._guard(side, partial(self.program.read, span))
        return RemoteArray(buffer, before, layout, self._record)

    def _end_guard_bytes(self, length: int) -> int:
        return GUARD_BYTES

    def _upload(self, device: RemoteArray, host: np.ndarray) -> None:
        self.program.write(device.span, host)

    def _back_up(self, device: RemoteArray, host: np.ndarray) -> Call:
        backup = Span(self.program.allocate(host.nbytes), 0, host.nbytes)
        self.program.copy(backup, device.span)
        return partial(self.program.copy, device.span, backup)

    def _fingerprint(self, bound: Bound) -> int:
        return int(self.program.ask(f"hash {bound.device.span}"), 16)

    def _download(self, device: RemoteArray) -> np.ndarray:
        return self.program.read(device.span).view(device.layout.dtype).reshape(device.layout.shape)

    def _fill(self, device: RemoteArray, value: float) -> None:
        self.program.fill(device.span, np.array(value, device.layout.dtype))


class NativeHostSession(NativeSession, HostSession):
    """The CPU. This process flushes the caches, which it shares with the program."""

    def glimpse(self) -> list[bytes]:
        spans = (bound.device.span for bound in self._bound_outputs().values())
        return [self.program.ask(f"glimpse {span}").encode() for span in spans]


class NativeCudaDeviceSession(NativeSession):
    """An NVIDIA GPU, with the same wait, flush and timer as `CudaDeviceSession`."""

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        super().__init__(job, algorithm, problem)
        self.cache_bytes = job.details["cache_bytes"]
        self.multiprocessors: int = job.details["multiprocessors"]

    def _start_program(self) -> Program:
        program = super()._start_program()
        program.ask(f"hasher {cuda_driver.HELPER_KERNELS}")
        self._has_tracer = False
        return program

    def flush_cache(self) -> None:
        self.program.ask(f"evict {self.cache_bytes}")

    def kernel_timer(self) -> Timer:
        def timed(call: Any) -> float:
            if not self._has_tracer:  # only now, or it would slow the start-up that the shard records
                self.program.ask(f"tracer {libraries.cupti()}")
                self._has_tracer = True
            if not (seconds := call("trace")):
                raise RuntimeError("CUPTI dropped an activity record of the call, or left one incomplete")
            return seconds

        return timed
