"""Sizes that fit no block or vector. A sweep's are mostly powers of two, which hide a lost tail."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import PurePath

import numpy as np

from kernelsweep.core.cell import Job
from kernelsweep.core.errors import say
from kernelsweep.core.files import home
from kernelsweep.core.spec import Problem, Spec
from kernelsweep.planning.folder import KernelFolder

# Below this, a size seldom reaches both a kernel's main loop and its tail.
_LEAST_TELLING_SIZE = 64


def _is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, math.isqrt(number) + 1))


def _candidates(size: int, min_size: int) -> Iterator[tuple[int, int]]:
    """Sizes near `size`, each with its step: an odd prime times 1, then times 2, 4, 8 and so on."""
    step = 1
    while (count := (size - 1) // step) >= 3:
        below = range(count, max(2, (min_size - 1) // step), -1)
        above = range(count + 1, 2 * count + 2)
        yield step * next(number for number in itertools.chain(below, above) if _is_prime(number)), step
        step *= 2


def ragged_size(spec: Spec, problem: Problem) -> int | None:
    """The most ragged size near the problem's that the spec neither refuses nor rounds, if there is one."""

    @cache
    def shapes(size: int) -> list[object] | None:
        other = replace(problem, size=size)
        try:
            spec.cost(other)
            return [[np.shape(value) for value in spec.inputs(other).values()], spec.outputs(other)]
        except (Exception, SystemExit):  # a spec refuses a size in any way it likes
            return None

    def has_reference(size: int) -> bool:
        other = replace(problem, size=size)
        try:
            spec.reference(other, spec.inputs(other))
        except (Exception, SystemExit):
            return False
        return True

    size_sets_shapes = shapes(problem.size) != shapes(problem.size // 2)
    for size, step in _candidates(problem.size, spec.min_size):
        if shapes(size) is None:
            continue
        is_rounded = size_sets_shapes and shapes(size) in (shapes(size - step), shapes(size + step))
        if not is_rounded and has_reference(size):
            return size
    return None


def _at_size(job: Job, spec: Spec, size: int) -> Job:
    cell, shard = replace(job.cell, size=size), PurePath(job.shard)
    before, after = (spec.cost(spec.problem(each)).footprint for each in (job.cell, cell))
    options = {**job.options, "host_bytes": job.options["host_bytes"] * after / (before or 1)}
    return replace(job, cell=cell, options=options, shard=str(shard.with_stem(f"{shard.stem}-at-{size}")))


def _of_one_algorithm(jobs: Sequence[Job], spec: Spec) -> list[Job]:
    if not spec.has_size:
        return []
    by_kernel: dict[str, list[Job]] = defaultdict(list)
    for job in sorted(jobs, key=lambda job: job.cell.size):
        by_kernel[repr(replace(job.cell, size=0))].append(job)
    found: dict[str, int | None] = {}  # by problem
    added = []
    for own in by_kernel.values():
        if spec.awkward_sizes:
            model, sizes = own[0], list(spec.awkward_sizes)
        else:
            running = [job for job in own if not job.skip]
            if not running:
                continue
            model = next((job for job in running if job.cell.size >= _LEAST_TELLING_SIZE), running[-1])
            problem = spec.problem(model.cell)
            if repr(problem) not in found:
                found[repr(problem)] = ragged_size(spec, problem)
            sizes = [size] if (size := found[repr(problem)]) else []
        planned = {job.cell.size for job in own}
        added += [_at_size(model, spec, size) for size in dict.fromkeys(sizes) if size not in planned]
    if found and (added or any(job.cell.size >= _LEAST_TELLING_SIZE for job in jobs)):
        chosen = ", ".join(f"{size:,}" for size in sorted({job.cell.size for job in added}))
        outcome = f"is also checked at the ragged size {chosen}" if chosen else "takes no ragged size"
        say(f"{jobs[0].cell.algorithm} {outcome}; AWKWARD_SIZES in its spec.py can name others")
    return added


def ragged_jobs(jobs: Sequence[Job]) -> list[Job]:
    """Each kernel at its spec's AWKWARD_SIZES, or else at a ragged size near a small one of its own."""
    by_folder: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        by_folder[job.options["folder"]].append(job)
    return [
        job
        for folder, own in by_folder.items()
        for job in _of_one_algorithm(own, KernelFolder(home() / folder).spec)
    ]
