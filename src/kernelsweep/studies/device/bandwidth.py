"""How fast kernels read global memory, at each vector width."""

import numpy as np

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.measure.arrays import aligned_empty, in_chunks
from kernelsweep.measure.check import Expected, compare
from kernelsweep.studies.device.catalogue import DeviceOptions, vector_type
from kernelsweep.studies.device.session import EVENT_TIMER, Session
from kernelsweep.studies.shared.series import Series, wrong

# A work-item writes one float for this many that it reads. The write is not counted.
_FLOATS_PER_ITEM = 512
# A core's prefetcher needs several streams to keep the memory busy; a GPU has its many work-items.
_CPU_STREAMS, _GPU_STREAMS, _READS_IN_FLIGHT = 8, 1, 8
_TIMES_THE_CACHE = 4
# A GPU's driver may report its first-level caches only, and the last level can be this large.
_LARGEST_GPU_CACHE = 128 << 20


def _whole_numbers(count: int) -> np.ndarray:
    """From 1 to 64: sums are exact, and any lost element lowers them."""
    values = aligned_empty(count, np.float32)

    def fill(part: slice) -> None:
        words = np.random.default_rng(part.start).bit_generator.random_raw((part.stop - part.start) // 8)
        values[part] = words.view(np.uint8) // 4 + 1

    in_chunks(fill, count)
    return values


def _macros(width: int, streams: int) -> dict[str, object]:
    terms = [f"sum.s{lane:x}" for lane in range(width)] if width > 1 else ["sum"]
    while len(terms) > 1:
        half = len(terms) // 2
        terms = [f"({left} + {right})" for left, right in zip(terms[:half], terms[half:], strict=True)]
    return {
        "VECTOR": vector_type("float", width),
        "TURNS": _FLOATS_PER_ITEM // (streams * width),
        "STREAMS": streams,
        "UNROLL": _READS_IN_FLIGHT // streams,
        "SUM_OF_LANES": terms[0],
    }


def measure(job: Job[DeviceOptions]) -> Outcome:
    session, widths = Session(job), job.options["vector_widths"]
    cache_bytes = session.cache_bytes if session.is_cpu else max(session.cache_bytes, _LARGEST_GPU_CACHE)
    length = session.fitting(max(job.cell.size, _TIMES_THE_CACHE * cache_bytes))
    streams = _CPU_STREAMS if session.is_cpu else _GPU_STREAMS
    kernels = session.build("bandwidth.cl", (_macros(width, streams) for width in widths))
    values, group = _whole_numbers(length // 4), session.group_size(kernels)
    items = values.size // _FLOATS_PER_ITEM
    # A group's sum is at most 2^23, so float32 holds it exactly.
    of_groups = Expected(values.reshape(streams, items // group, -1).sum(axis=(0, 2)), tolerance=0.0)
    x = session.upload(values)
    series, checks = [], []
    for width, kernel in zip(widths, kernels, strict=True):
        case, sums = vector_type("float", width), session.upload(np.full(items, np.nan, np.float32))
        kernel.set_args(x, sums)
        session.launch(kernel, items, group)
        found = session.download(sums, np.float32).reshape(-1, group).sum(axis=1, dtype=np.float64)
        checks.append(compare(f"{case} group sums", found, of_groups))
        if not checks[-1].passed:
            return wrong(checks[-1])
        series.append(Series(case, session.collect(session.kernel_sampler(kernel, items, group)), length))
    best = min(series, key=lambda each: each.median_s)
    in_cache = length <= session.cache_bytes
    return session.outcome(series, best, checks, timer=EVENT_TIMER, bytes=length, in_cache=in_cache)
