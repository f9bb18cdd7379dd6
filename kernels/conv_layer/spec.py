"""A network's 3x3 convolution, with stride 1, zeros outside, and as many channels out as in.

Images are batch x side x side x channels, and the weights are channels out x 3 x 3 x channels in.
"""

import itertools

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem

from .._tensor.float64 import widened
from .._tensor.model import FLOAT32_EPS, adding_error, checked_shape, factors, rounded_once

TITLE = "Convolution layer"
DTYPES = ["bfloat16", "float16", "tfloat32"]
_RESNET_50 = [(64, 56), (128, 28), (256, 14), (512, 7)]
AXES = {
    "shape": {  # batch, channels, side
        "smoke": [(3, 43, 13)],
        "default": [(5, 100, 19), (64, 128, 28)],
        "paper": [
            *[(batch, *layer) for batch in (32, 128) for layer in _RESNET_50],
            (5, 100, 19),
            (27, 200, 37),
        ],
    }
}
CPU_SLOWDOWN = {"library": 20, "unfolded": 20}


def inputs(problem: Problem) -> Arrays:
    batch, channels, side = problem.params["shape"]
    x, weights = factors(problem, (batch, side, side, channels), (channels, 3, 3, channels))
    return {"x": x, "weights": weights}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    batch, channels, side = problem.params["shape"]
    return {"y": (batch, side, side, channels)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    _, channels, side = problem.params["shape"]
    framed = widened(np.pad(inputs["x"], ((0, 0), (1, 1), (1, 1), (0, 0))))
    weights = widened(inputs["weights"])
    y = sum(
        framed[:, i : i + side, j : j + side].reshape(-1, channels) @ weights[:, i, j].T
        for i, j in itertools.product(range(3), repeat=2)
    )
    error = adding_error(problem, 9 * channels, float(abs(framed).max() * abs(weights).max()))
    eps = FLOAT32_EPS if problem.type_name == "tfloat32" else problem.eps
    return {"y": rounded_once(y.reshape(inputs["x"].shape), error, eps)}


def cost(problem: Problem) -> Cost:
    batch, channels, side = checked_shape(problem)
    values = batch * side**2 * channels
    length = (2 * values + 9 * channels**2) * problem.itemsize
    unfolded = 9 * values * problem.itemsize
    return Cost(flops=18 * values * channels, bytes=length, footprint=length + unfolded, matrix_product=True)
