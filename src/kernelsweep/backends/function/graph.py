"""Times a call that is too short for any clock: many of them are replayed from one CUDA graph."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from kernelsweep.core.errors import Skip, describe_error
from kernelsweep.core.spec import Call
from kernelsweep.measure.timers import host_timer
from kernelsweep.toolchain import cuda_driver

# A replay of this length makes the graph's own launch a small part of it.
_REPLAY_S, _FEWEST_CALLS, _MOST_CALLS = 2e-3, 10, 500


def _capture_with_torch(torch: Any, calls: Call) -> Call:
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        calls()  # libraries allocate their workspace for each stream
    with torch.cuda.graph(graph, stream=stream):
        calls()
    return graph.replay


def _capture_with_cupy(cupy: Any, calls: Call) -> Call:
    """The graph's arrays come from a pool of their own, so that nothing else is given their memory."""
    stream, pool = cupy.cuda.Stream(non_blocking=True), cupy.cuda.MemoryPool()
    with stream, cupy.cuda.using_allocator(pool.malloc):
        calls()
        stream.synchronize()
        stream.begin_capture()
        try:
            calls()
        finally:
            graph = stream.end_capture()

    def replay(_pool: object = pool) -> None:
        graph.launch(cupy.cuda.Stream.null)

    return replay


def _repeat(steps: list[Call], count: int) -> None:
    for _ in range(count):
        for step in steps:
            step()


class Graph:
    """`restore` gives a function that works in place its input back. Its time is taken off again."""

    def __init__(self, library: str, call: Call, restore: Call | None) -> None:
        if library not in ("torch", "cupy"):
            raise Skip("timing='graph' needs a function of PyTorch's or CuPy's arrays")
        capture: Callable[[Call], Call] = partial(
            _capture_with_torch if library == "torch" else _capture_with_cupy, sys.modules[library]
        )
        call_s = host_timer(cuda_driver.synchronize)(call)
        self._count = min(max(round(_REPLAY_S / call_s), _FEWEST_CALLS), _MOST_CALLS)
        try:
            self._restoring = capture(partial(_repeat, [restore], self._count)) if restore else None
            self._calling = capture(partial(_repeat, [restore, call] if restore else [call], self._count))
        except Exception as error:
            raise Skip(f"it cannot be captured in a CUDA graph: {describe_error(error)}") from error

    def seconds_per_call(self) -> float:
        restoring_s = cuda_driver.elapsed_seconds(self._restoring) if self._restoring else 0.0
        return (cuda_driver.elapsed_seconds(self._calling) - restoring_s) / self._count
