"""The multiply-add rate of one type, at each vector width. Every result is exact, so none has a tolerance."""

from dataclasses import dataclass

import numpy as np

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.measure.check import Expected, compare
from kernelsweep.studies.device.catalogue import ARITHMETIC, Arithmetic, DeviceOptions, vector_type
from kernelsweep.studies.device.session import EVENT_TIMER, Session
from kernelsweep.studies.shared.series import Series, wrong

_LANES_PER_COMPUTE_UNIT = 1 << 16
# A GPU's compute unit is several times as fast as a core, and its launches should last as long.
_GPU_WORK_FACTOR = 8
# Eight 256-bit registers: enough to hide the latency of two multiply-add units, too few to spill.
_BYTES_IN_FLIGHT, _MOST_CHAINS = 256, 8
# A GPU spends issue slots on the loop itself. Longer bodies only compile slowly and overflow its code cache.
_GPU_LANES_PER_TURN = 256


@dataclass(frozen=True)
class Recurrence:
    """Uncoupled, v = a v + a. Coupled, x = a x + y and then y = a y + x, over the two halves of the data."""

    coupled: bool
    factor: int

    @staticmethod
    def of(arithmetic: Arithmetic) -> "Recurrence":
        if arithmetic.dtype in ("float32", "float64"):
            return Recurrence(False, 1)  # counts the steps
        if arithmetic.dtype.startswith("uint"):
            return Recurrence(True, 29)  # odd, so no bit is lost when values wrap
        return Recurrence(True, -1)  # a cycle of three steps, which stays exact in half and within 24 bits

    def after(self, steps: int, start: np.ndarray) -> np.ndarray:
        if not self.coupled:
            return start + steps
        a = self.factor
        # int64 wraps at a multiple of every narrower type's range.
        matrix = np.linalg.matrix_power(np.array([[a, 1], [a, a + 1]], np.int64), steps)
        x, y = start.reshape(2, -1).astype(np.int64)
        return np.concatenate([(of_x * x + of_y * y).astype(start.dtype) for of_x, of_y in matrix])


def _chains(arithmetic: Arithmetic, width: int) -> int:
    return min(_BYTES_IN_FLIGHT // (width * np.dtype(arithmetic.dtype).itemsize), _MOST_CHAINS)


def _macros(arithmetic: Arithmetic, width: int, on_cpu: bool) -> dict[str, object]:
    chains = _chains(arithmetic, width)
    return {
        "SCALAR": arithmetic.scalar,
        "VECTOR": vector_type(arithmetic.scalar, width),
        "LANES": width,
        "CHAINS": chains,
        "UNROLL": 2 if on_cpu else _GPU_LANES_PER_TURN // (chains * width),
        "COUPLED": int(Recurrence.of(arithmetic).coupled),
        "USE_MAD24": int(arithmetic.bits == 24),
    }


def measure(job: Job[DeviceOptions]) -> Outcome:
    session, widths = Session(job), job.options["vector_widths"]
    arithmetic = ARITHMETIC[job.cell.algorithm]
    recurrence, dtype = Recurrence.of(arithmetic), np.dtype(arithmetic.dtype)
    steps = job.cell.size * (1 if session.is_cpu else _GPU_WORK_FACTOR) // _LANES_PER_COMPUTE_UNIT
    steps += steps % 3 == 0  # whole cycles could not be told from no work
    lanes = session.device.max_compute_units * _LANES_PER_COMPUTE_UNIT
    start = np.random.default_rng(0).integers(1, 128, lanes, np.uint8).astype(dtype)
    expected = recurrence.after(steps, start)
    poison, operations = (expected + 1).astype(dtype), 2 * lanes * steps

    kernels = session.build("compute.cl", (_macros(arithmetic, width, session.is_cpu) for width in widths))
    group, values = session.group_size(kernels), session.upload(start)
    series, checks = [], []
    for width, kernel in zip(widths, kernels, strict=True):
        case, out = vector_type(arithmetic.label, width), session.upload(poison)
        items = lanes // (width * _chains(arithmetic, width))
        kernel.set_args(values, out, np.int32(recurrence.factor), np.int32(steps))
        session.launch(kernel, items, group)
        checks.append(compare(case, session.download(out, dtype), Expected(expected, tolerance=0.0)))
        if not checks[-1].passed:
            return wrong(checks[-1])
        series.append(Series(case, session.collect(session.kernel_sampler(kernel, items, group)), operations))
    best = min(series, key=lambda each: each.median_s)
    flops = operations if arithmetic.is_float else None
    return session.outcome(series, best, checks, timer=EVENT_TIMER, flops=flops, items=operations)
