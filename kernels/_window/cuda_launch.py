from typing import Any

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div

from .._layout.padding import line_pitch, padded


def launch(run: CudaSession, name: str, *extra: Any, radius: int, across: int, down: int, rows: int) -> Call:
    """Run a kernel built on window.cuh, in blocks of `across` x `down` threads."""
    n, pitch, span = run.size, line_pitch(run.problem), 16 // run.problem.itemsize
    kernel = run.kernel(
        name, SIDE=n, PITCH=pitch, RADIUS=radius, SPAN=span, ACROSS=across, DOWN=down, ROWS=rows
    )
    blocks = (ceil_div(n, across * span), ceil_div(n, down * rows))
    arguments = (*(run.array(each, **padded(n, n, pitch)) for each in ("grid", "out")), *extra)
    return lambda: kernel(blocks, (across, down), arguments)
