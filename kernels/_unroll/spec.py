"""Inner loops of `trips` multiply-adds per output. The size counts outputs.

An item (a GPU thread, or one call on a CPU) computes `tile` vectors of `lanes` outputs.
- chain: v = x, then `trips` times v = a v + 1.
- dot: the partial sums of one long dot product. Each `team` of items reads consecutive memory.
- gemm: a matrix of `trips` columns times one of COLUMNS columns.
- convolution: a filter of `trips` taps down the columns of an image.
"""

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem, in_chunks, uniform

TITLE = "Loop unrolling"
CASES = ["chain", "dot", "gemm", "convolution"]
# Without reassociation, unrolling is all that a factor changes.
FAST_MATH = False
COLUMNS = 128
_BLOCK_ROWS = 32  # a size is a multiple of this many rows


def items(problem: Problem) -> int:
    return problem.size // (problem.params["lanes"] * problem.params["tile"])


def defines(problem: Problem) -> dict[str, int]:
    params = problem.params
    macros = {name.upper(): params[name] for name in ("trips", "lanes", "tile", "team")}
    macros |= {problem.case.upper(): 1, "COLUMNS": COLUMNS, "ITEMS": items(problem)}
    named = {"off": 1, "full": params["trips"], "auto": 0}
    return macros | {"FACTOR": named.get(params["factor"], params["factor"])}


def _lengths(problem: Problem) -> tuple[int, int]:
    """Of the inputs x and y."""
    n, trips = problem.size, problem.params["trips"]
    return {
        "chain": (n, 1),
        "dot": (n * trips, n * trips),
        "gemm": (n // COLUMNS * trips, trips * COLUMNS),
        "convolution": (trips, n + (trips - 1) * COLUMNS),
    }[problem.case]


def _odd_numbers(count: int, seed: int) -> np.ndarray:
    """Sums of their products are exact in any order, with or without FMA, and no product is zero."""
    values = uniform(count, -4, 4, np.float32, seed=seed)
    in_chunks(lambda part: np.copyto(values[part], 2 * np.floor(values[part]) + 1), count)
    return values


def inputs(problem: Problem) -> Arrays:
    x_length, y_length = _lengths(problem)
    if problem.case == "chain":
        a = np.array([1 + 1 / problem.params["trips"]], np.float32)
        return {"x": uniform(x_length, 1, 2, np.float32, seed=1), "y": a}
    return {"x": _odd_numbers(x_length, 1), "y": _odd_numbers(y_length, 2)}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"out": (problem.size,)}


def _filtered(image: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """A banded matrix times each block of rows, which is far quicker than a pass for each tap."""
    band = np.array([np.pad(taps, (row, _BLOCK_ROWS - 1 - row)) for row in range(_BLOCK_ROWS)], np.float64)
    windows = np.lib.stride_tricks.sliding_window_view(image, band.shape[1], axis=0)
    return band @ windows[::_BLOCK_ROWS].transpose(0, 2, 1)


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    params, x, y = problem.params, inputs["x"], inputs["y"]
    trips = params["trips"]
    if problem.case == "chain":
        a = float(y[0])
        values = a**trips * x.astype(np.float64) + (a**trips - 1) / (a - 1)
        # A trip rounds twice, by half an eps of a value that later trips grow to at most the final one.
        # That is below 0.25 for 1,024 trips, and one lost trip takes away more than 1.
        return {"out": Expected(values, tolerance=(trips + 1) * problem.eps * values)}
    if problem.case == "dot":
        shape = (-1, trips, params["team"] * params["tile"] * params["lanes"])
        values = np.einsum("gks,gks->gs", x.reshape(shape), y.reshape(shape), dtype=np.float64)
    elif problem.case == "gemm":
        values = x.reshape(-1, trips).astype(np.float64) @ y.reshape(trips, COLUMNS)
    else:
        values = _filtered(y.reshape(-1, COLUMNS).astype(np.float64), x)
    return {"out": Expected(values.reshape(-1), tolerance=0.0)}


def cost(problem: Problem) -> Cost:
    elements, length = problem.size * problem.params["trips"], 4 * (sum(_lengths(problem)) + problem.size)
    # A CPU's dot product is meant to stay in the cache, where its loop and not the memory sets the pace.
    from_memory = problem.case == "dot" and problem.params["team"] > 1
    return Cost(flops=2 * elements, bytes=length, footprint=length, memory_bound=from_memory, items=elements)
