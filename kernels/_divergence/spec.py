"""Kernels in which a condition picks each element's arm. The size counts elements, one per GPU thread.

`parity` stores the arm's number. Otherwise an arm scrambles a 32-bit word `steps` times. No compiler can
shorten that, and the result is exact, so one wrong arm or one lost step fails the check.
"""

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem

TITLE = "Branch divergence"
FAST_MATH = False
WARP = ARMS = 32
# The words repeat, so that the reference need not scramble every element.
_PERIOD = WARP * ARMS


def shift(arm: int) -> int:
    return 5 + arm // 2


def multiplier(arm: int) -> int:
    """Odd, so that a step loses no bits."""
    return 0x2C1B3C6D + 0x01234568 * arm


def defines(problem: Problem) -> dict[str, int]:
    params = problem.params
    macros = {params["work"].upper(): 1, "BY_WARP": int(params["condition"] == "by_warp")}
    return macros | ({"PATHS": params["paths"]} if params["work"] == "paths" else {})


def arms(problem: Problem) -> np.ndarray:
    """The arm that each element takes."""
    index, condition = np.arange(problem.size, dtype=np.int32), problem.params["condition"]
    if problem.params["work"] == "paths":
        # Each warp starts at another arm, so that all arms run equally often for any number of paths.
        return (index // WARP + index % problem.params["paths"]) % ARMS
    if condition == "random":
        return np.random.default_rng(1).integers(2, size=problem.size, dtype=np.int32)
    run_length = {"alternating": 1, "by_warp": WARP, "predictable": problem.size // 2}[condition]
    return index // run_length % 2


def inputs(problem: Problem) -> Arrays:
    """A CPU reads its conditions from memory; a GPU thread derives its own from its number."""
    words = np.random.default_rng(2).integers(1, 2**32, _PERIOD, dtype=np.uint32)
    conditions = {} if problem.params["on_gpu"] else {"conditions": arms(problem).astype(np.uint8)}
    return {"steps": np.int32(problem.params["steps"]), "words": words, **conditions}


def outputs(problem: Problem) -> dict[str, tuple[tuple[int], type]]:
    return {"out": ((problem.size,), np.uint32)}


def _scrambled(words: np.ndarray, arm: int, steps: int) -> np.ndarray:
    for _ in range(steps):
        shifted = words << shift(arm) if arm % 2 else words >> shift(arm)
        words = (words ^ shifted) * np.uint32(multiplier(arm))
    return words


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    taken = inputs["conditions"] if "conditions" in inputs else arms(problem)
    if problem.params["work"] == "parity":
        return {"out": Expected(taken, tolerance=0.0)}
    by_arm = np.array([_scrambled(inputs["words"], arm, inputs["steps"]) for arm in range(taken.max() + 1)])
    return {"out": Expected(by_arm[taken, np.arange(problem.size) % _PERIOD], tolerance=0.0)}


def cost(problem: Problem) -> Cost:
    on_gpu = problem.params["on_gpu"]
    length = problem.size * (4 if on_gpu else 5)
    only_stores = on_gpu and problem.params["work"] == "parity"
    return Cost(flops=0, bytes=length, footprint=length, memory_bound=only_stores, items=problem.size)
