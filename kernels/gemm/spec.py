"""The product c = a b of square, row-major matrices. The size is their side."""

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem

from .._inputs.magnitudes import either_sign, largest_magnitude

TITLE = "GEMM"
SIZE_UNIT = "matrix side"
SIZES = {"smoke": [256], "default": [128, 256, 512], "paper": [2**n for n in range(8, 14)]}
MIN_SIZE = 1
AWKWARD_SIZES = [1, 277]
# Going down a large matrix's columns, every load misses the caches. Software Vulkan is nearly as slow.
CPU_SLOWDOWN = {"plain": 20, "software": 20}


def inputs(problem: Problem) -> Arrays:
    shape, least = (problem.size, problem.size), 8 if problem.seed else 0.5
    return {
        "a": either_sign(problem, shape, least, seed=20),
        "b": either_sign(problem, shape, least, seed=21),
    }


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"c": (problem.size, problem.size)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    a, b = (np.asarray(inputs[name], np.float64) for name in "ab")
    largest_term = largest_magnitude(a) * largest_magnitude(b)
    # In units of that, n roundings of partial sums near 0.6 sqrt(n) add up, as a random walk, to about
    # 0.1 n eps, and to 0.5 n eps for the sum that strays farthest. TF32 is off by 1.5e-4 sqrt(n), and fails.
    return {"c": Expected(a @ b, 4 * problem.size * problem.eps * largest_term)}


def cost(problem: Problem) -> Cost:
    length = 3 * problem.size**2 * problem.itemsize
    return Cost(flops=2 * problem.size**3, bytes=length, footprint=length, matrix_product=True)
