"""The order in which a sweep's jobs start when several run at once."""

from collections.abc import Iterator, Sequence

from kernelsweep.core.cell import Job
from kernelsweep.machine.limits import memory_bytes

_SEARCHES_AHEAD_FOR_EACH_CORE = 4
_SHARED_PART_OF_MEMORY, _MOST_SHARED_BYTES = 1 / 8, 16 << 30


def shared_bytes() -> int:
    """How much of its inputs, references and builds a pool keeps."""
    return int(min(_SHARED_PART_OF_MEMORY * memory_bytes(), _MOST_SHARED_BYTES))


def problem_of(job: Job) -> tuple[object, ...]:
    """The same for jobs that share their inputs."""
    cell = job.cell
    return cell.algorithm, cell.case, cell.size, cell.width, cell.dtype, repr(cell.params)


def ratio_of(job: Job) -> tuple[object, ...]:
    """The same for cells that may be divided by each other."""
    cell = job.cell
    return cell.study, cell.algorithm, cell.case, cell.size, cell.width, cell.dtype, cell.timing, cell.cores


def variant_of(job: Job) -> tuple[object, ...]:
    """The same for jobs that can use the kernels that one worker has compiled."""
    cell = job.cell
    return *problem_of(job), cell.backend, cell.variant, cell.cores, cell.toolchain, job.worker


def searches_before(jobs: Sequence[Job]) -> dict[str, list[str]]:
    """The searches that each job waits for. A ratio with repeats waits as a whole, to stay together."""
    repeated = {ratio_of(job) for job in jobs if job.repeat}
    of_ratio: dict[tuple[object, ...], list[str]] = {}
    for job in jobs:
        if job.search and not job.skip and not job.repeat:
            of_ratio.setdefault(ratio_of(job), []).append(job.search)
    waits = {job.shard: [job.search] for job in jobs if job.search}
    for job in jobs:
        if ratio_of(job) in repeated and ratio_of(job) in of_ratio:
            waits[job.shard] = list(dict.fromkeys([*waits.get(job.shard, []), *of_ratio[ratio_of(job)]]))
    return waits


def _stretches(jobs: Sequence[Job], most_searches: int) -> Iterator[list[Job]]:
    """Runs of whole problems whose inputs can all be kept at once."""
    stretch: list[Job] = []
    problems: set[tuple[object, ...]] = set()
    searches, length, budget = 0, 0.0, shared_bytes()
    for job in jobs:
        if problem_of(job) not in problems:
            needed = job.options.get("host_bytes", 0)
            if stretch and (searches >= most_searches or length + needed > budget):
                yield stretch
                stretch, problems, searches, length = [], set(), 0, 0.0
            problems.add(problem_of(job))
            length += needed
        stretch.append(job)
        searches += job.cell.study == "search"
    yield stretch


def _expected_length(search: Job) -> tuple[int, float]:
    """A guess, good enough for an order. Taichi and Triton take several times as long to compile."""
    weight = 3 if search.cell.backend.startswith(("taichi", "triton")) else 1
    return weight * len(search.options["candidates"]), search.options["host_bytes"]


def starting_order(jobs: Sequence[Job], at_once: int) -> list[Job]:
    """`jobs` are in the plan's order, which is best for one at a time.

    Otherwise long searches go ahead, so that none is left to run by itself at the end. The cells that wait
    for a search come first of all, so that they take its place and its warm worker as soon as it ends.
    """
    if at_once == 1:
        return list(jobs)
    waits, ordered = searches_before(jobs), []
    for stretch in _stretches(jobs, _SEARCHES_AHEAD_FOR_EACH_CORE * at_once):
        ordered += [job for job in stretch if job.shard in waits]
        ordered += sorted(
            (job for job in stretch if job.cell.study == "search"), key=_expected_length, reverse=True
        )
        ordered += [job for job in stretch if job.shard not in waits and job.cell.study != "search"]
    return ordered
