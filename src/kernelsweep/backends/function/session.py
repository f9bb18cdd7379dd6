"""Sessions for a benchmark's functions, which take their arrays as arguments."""

import sys
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np

from kernelsweep.backends.function import memos
from kernelsweep.backends.function.answer import Answer, matching_names, outputs_of
from kernelsweep.backends.function.arguments import Arguments, ready_arguments
from kernelsweep.backends.function.benchmark import Candidate, Functions, problem_at
from kernelsweep.backends.function.containers import arrays_in
from kernelsweep.backends.function.data import FunctionData
from kernelsweep.backends.function.graph import Graph
from kernelsweep.backends.function.template import TEMPLATE
from kernelsweep.backends.session import CudaDeviceSession, HostSession, guarded_memory
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import BadSpec, Skip
from kernelsweep.core.spec import Arrays, Call, Problem
from kernelsweep.core.text import listed
from kernelsweep.measure import foreign, turns
from kernelsweep.measure.arrays import glimpse, same_bytes
from kernelsweep.measure.checking import WrongResult
from kernelsweep.measure.device_array import DeviceArray
from kernelsweep.measure.problem_data import ProblemData, plain_arrays
from kernelsweep.measure.timers import Timer, detach_cupti
from kernelsweep.toolchain import cuda_driver


def runs_on_gpu(function: Candidate, inputs: Arrays) -> bool:
    try:
        return _has_arrays_on_gpu(function, inputs)
    except Exception:  # its cell will meet the same error, and report it
        return False


def _has_arrays_on_gpu(function: Candidate, inputs: Arrays) -> bool:
    """By where its arrays lie. A function without any is called, to see where its result does."""
    slots = [slot for slot in inputs[TEMPLATE].slots if slot.library != "list"]
    if slots and function.convert:
        smallest = min((inputs[slot.name] for slot in slots), key=np.size)
        return foreign.is_on_gpu(function.convert(smallest.copy()))
    if slots or not {"torch", "cupy", "jax"} & sys.modules.keys():
        return any(slot.is_on_gpu for slot in slots)
    return any(map(foreign.is_on_gpu, arrays_in(function.function(*ready_arguments(inputs).values))))


class FunctionSession(HostSession):
    data_type = FunctionData
    data: FunctionData
    _loaded: FunctionData
    algorithm: Functions
    _arguments: Arguments

    def __init__(self, job: Job, algorithm: Functions, problem: Problem) -> None:
        super().__init__(job, algorithm, problem_at(problem.params))
        if self.data.type_name != job.cell.dtype:
            raise BadSpec(
                f"its inputs are {self.data.type_name} here, but the cell was planned for {job.cell.dtype}; "
                'let an axis of type names choose the type, such as "dtype": ["float32", "float64"]'
            )

    def _guarded(self, name: str, length: int) -> np.ndarray:
        self._allocating = name
        return guarded_memory(length, self._guard)

    def build(
        self, file: str, function: str, tuning: dict[str, Any], data: ProblemData | None = None
    ) -> Call:
        candidate, started = self.algorithm.benchmark.named(function), turns.clock()
        self._forget_arrays()
        self.defined_at = candidate.place
        self._arguments = arguments = Arguments(candidate.convert, self._guarded)
        self._candidate = candidate
        self._caches: list[Any] = list(filter(memos.is_functools_cache, [candidate.unbound]))
        self._scratch: list[str] = []  # the arguments that it changes, and that are no outputs
        self._changed: dict[ProblemData, list[str]] = {}  # by the first call on each set of inputs
        self._has_called, self._waits = False, True
        self._before: dict[ProblemData, dict[str, Hashable]] = {}
        self.load(data or self.data)
        self.transfer_s = turns.clock() - started
        users = candidate.function

        def call() -> None:
            self._returned = users(*arguments.values)
            self._has_called = True

        return call

    def _learn_from_last_call(self) -> None:
        if self._has_called and self._loaded not in self._changed:
            is_first = not self._changed
            self._changed[self._loaded] = self._arguments.changed(self._before[self._loaded])
            if is_first:
                self._learn_libraries(self._asynchronous())
                self._learn_scratch()

    def _learn_scratch(self) -> None:
        given = self._outputs()
        with suppress(WrongResult):  # the first check says so
            outputs = matching_names(given, self._loaded.reference.exact).values()
            self._scratch = [name for name in given.changed if name not in outputs]

    @property
    def remark(self) -> str:  # type: ignore[override]
        self._learn_from_last_call()
        overwrites = f"it overwrites its input {listed(self._scratch)}" if self._scratch else ""
        return "; ".join(filter(None, [self.data.reference.remark, overwrites]))

    def refuse_kept_answer(self) -> None:
        function = self._candidate.function

        def fresh_arguments() -> tuple[Any, ...]:
            self.load(self.data)
            self.reset()
            return self._arguments.values

        def ask() -> Any:
            return function(*fresh_arguments())

        if (answer := ask()) is None:
            return
        for name, store in memos.stores_in_reach(function, fresh_arguments()):
            if not isinstance(store, dict):
                if memos.holds(store, answer):
                    self._caches.append(store)
            elif memos.is_memo(store, answer, ask):
                raise Skip(
                    f"it keeps answers in the dict `{name}`, so its samples would time a lookup; measure the "
                    "function behind that cache, or one that empties it first"
                )

    def _learn_libraries(self, arrays: list[Any]) -> None:
        self._waits = not all(foreign.is_on_host(each) or not foreign.library_of(each) for each in arrays)

    def _asynchronous(self) -> list[Any]:
        arguments = self._arguments
        replaced = [arguments.current(name) for name in self._changed.get(self._loaded, ())]
        return [*arrays_in(self._returned), *replaced, *(each.live for each in arguments.arrays.values())]

    def synchronize(self) -> None:
        if self._waits:
            for each in self._asynchronous():
                foreign.wait_for(each)

    def replaceable(self, other: ProblemData) -> list[str]:
        """Every argument is passed anew, so all change together."""
        old, new = plain_arrays(self.data.inputs), plain_arrays(other.inputs)
        is_same = self.data.inputs[TEMPLATE] == other.inputs[TEMPLATE] and all(
            old[name] is new[name] or same_bytes(old[name], new[name]) for name in old
        )
        return [] if is_same or old.keys() != new.keys() else [*old, TEMPLATE]

    def load(self, data: Any) -> None:
        self._learn_from_last_call()
        self._loaded, self._returned, self._has_called = data, None, False
        if data in self._before:
            self._arguments.hold(data.inputs)
        else:
            self._arguments.hold(data.inputs, again=data.inputs)
            self.synchronize()
            self._before[data] = self._arguments.fingerprints()

    def reset(self) -> None:
        self._learn_from_last_call()
        self._returned, self._has_called = None, False
        self._arguments.hold(self._loaded.inputs, again=self._written())
        self._arguments.assemble(self._loaded.inputs)
        for cache in self._caches:
            cache.cache_clear()

    def _written(self) -> list[str]:
        """The arguments that it or the reference has changed, on any inputs."""
        names = set(self.data.reference.exact.changed).union(*self._changed.values())
        return [name for name in self._arguments.arrays if name in names]

    def _outputs(self) -> Answer:
        self._learn_from_last_call()
        return outputs_of(self._returned, self._arguments, self._changed.get(self._loaded, []))

    def fingerprints(self) -> tuple[Hashable, ...]:
        given = self._outputs()
        values = {name: self._arguments.current(name) for name in self._written()} | given.values
        outputs = (value for name, value in values.items() if name not in self._scratch)
        return *map(foreign.fingerprint_of, outputs), *self._written()

    def results(self) -> Arrays:
        """The changed arguments too, all under the reference's names."""
        given, reference = self._outputs(), self._loaded.reference.exact
        names = matching_names(given, reference)
        values = {name: self._arguments.current(name) for name in reference.changed} | given.values
        named = {name: values[names[name]] for name in reference.values}
        if any(isinstance(each, DeviceArray) for each in reference.values.values()):
            return foreign.copies_for_checks(named)
        return {name: foreign.to_numpy(value) for name, value in named.items()}

    def glimpse(self) -> list[bytes]:
        arrays = (*arrays_in(self._returned), *map(self._arguments.current, self._arguments.arrays))
        return [glimpse(foreign.to_numpy(each)) for each in arrays if foreign.is_on_host(each)]

    def _inputs_to_keep(self) -> list[str]:
        changed = {*self._changed.get(self._loaded, ()), *self.data.reference.exact.changed}
        return [name for name in self._arguments.arrays if name not in changed]

    def _is_intact(self, name: str) -> bool:
        return self._arguments.fingerprint(name) == self._before[self._loaded][name]

    def peak_bytes(self, call: Call) -> int | None:
        def call_and_wait() -> None:
            call()
            self.synchronize()

        return self._allocated_by(call_and_wait)

    def empty_call(self) -> Call:
        return lambda: None

    def provenance(self) -> dict[str, Any]:
        return {}


class CudaFunctionSession(FunctionSession, CudaDeviceSession):
    """The arrays are a library's own, so they have no guards."""

    flush_cache = CudaDeviceSession.flush_cache

    def __init__(self, job: Job, algorithm: Functions, problem: Problem) -> None:
        cuda_driver.use_first_device()
        if job.cell.timing == "external":
            detach_cupti()
        super().__init__(job, algorithm, problem)

    def synchronize(self) -> None:
        if self._waits:  # JAX launches from a thread of its own, and Taichi queues
            super().synchronize()
        cuda_driver.synchronize()

    def _learn_libraries(self, arrays: list[Any]) -> None:
        self._libraries = {foreign.library_of(each) for each in arrays if foreign.is_on_gpu(each)}
        self._waits = bool(self._libraries & {"jax", "taichi"})
        if any(cuda_driver.device_of(span[0]) for span in filter(None, map(foreign.device_span, arrays))):
            raise Skip("its arrays are not on the first visible GPU; choose one with CUDA_VISIBLE_DEVICES")
        arguments = self._arguments
        replaces = any(
            arguments.current(name) is not each.readable for name, each in arguments.arrays.items()
        )
        if self.job.cell.timing == "graph" and (replaces or arguments.gradients()):
            raise Skip("timing='graph' cannot undo a call that leaves a gradient or replaces an array")

    def _allocated_by(self, call: Call) -> int | None:
        is_counted = self._libraries <= {"torch", "cupy"}
        return CudaDeviceSession._allocated_by(self, call) if is_counted else None

    def empty_call(self) -> Call:
        return cuda_driver.touch

    def graph_timer(self) -> Timer:
        """A graph holds its arguments, so there is one for each set of inputs."""
        graphs: dict[ProblemData, tuple[Graph, object]] = {}

        def restore() -> None:
            self._arguments.hold(self._loaded.inputs, again=self._written())

        def timed(call: Call) -> float:
            if self._loaded not in graphs:
                library = min(self._libraries) if len(self._libraries) == 1 else ""
                graph = Graph(library, call, restore if self._written() else None)
                graphs[self._loaded] = graph, self._returned
            graph, self._returned = graphs[self._loaded]
            # Work that the capture has missed must not find the result of the call that was captured.
            live = {foreign.device_span(argument.live) for argument in self._arguments.arrays.values()}
            for span in set(map(foreign.device_span, arrays_in(self._returned))) - live:
                if span and not any(own and own[0] <= span[0] < sum(own) for own in live):
                    cuda_driver.fill_bytes(span[0], 0xFF, span[1])
            return graph.seconds_per_call()

        return timed
