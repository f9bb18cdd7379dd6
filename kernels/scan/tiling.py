"""How the single-pass kernels, CUDA's and Taichi's alike, divide the array among blocks."""

from kernelsweep.plugin import Problem, ceil_div

# Each post has a cache line to itself: readers that wait on a shared line delay its writers.
POST_WORDS = 16


def fit(
    problem: Problem, block: int, most_packs: int, multiprocessors: int, pack_bytes: int = 16
) -> tuple[int, int]:
    """The packs that a thread holds, fewer for a short array, and the number of tiles."""
    rows = ceil_div(problem.size * problem.itemsize, pack_bytes * block)
    packs = min(most_packs, ceil_div(rows, multiprocessors))
    return packs, ceil_div(rows, packs)
