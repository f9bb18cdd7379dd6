"""The singular value decomposition A = U diag(S) Vt of 3x3 matrices. The size counts matrices.

Arrays hold a plane for each entry: (3, 3, matrices), and (3, matrices) for S. As in LAPACK, S descends
and is not negative. Entries lie between -1 and 1, so no kernel needs to scale them.
"""

from collections.abc import Iterator

import numpy as np

from kernelsweep.plugin import Arrays, Check, Cost, Expected, Problem, in_chunks, uniform

TITLE = "3x3 SVD"
SIZE_UNIT = "matrices"
ITEM_UNIT = "matrices"
SIZES = {"smoke": [2**12], "default": [2**12, 2**14, 2**16], "paper": [2**n for n in range(13, 21)]}
MIN_SIZE = 1
AWKWARD_SIZES = [1, 1003]

# Jacobi's method converges quadratically. After this many sweeps, by float width, the worst of a million
# random matrices is at rounding level; one sweep fewer leaves it above 10^4 eps.
SWEEPS = {32: 4, 64: 5}
# Far below any tolerance, yet float32 holds its square. It keeps a rotation from being 0 / 0.
TINY = 1e-18
# Three dot products (15), the angle (14) and two rows of six (36); then the same for a Givens rotation.
FLOPS_PER_JACOBI_ROTATION, FLOPS_PER_GIVENS_ROTATION = 65, 42
# In units of eps. An entry passes through a dozen rotations, and each may cost a few.
TOLERANCE = 64

# Random matrices are never singular and never repeat a singular value, so these follow the first.
_DEGENERATE = np.array(
    [
        np.zeros((3, 3)),
        -np.eye(3),
        [[0, 0, 0], [0, 0, 0], [0, 1, 0]],
        np.outer([0.3, -0.7, 0.9], [0.8, 0.1, -0.6]),
        np.arange(1, 10).reshape(3, 3) / 9,
        np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3,
    ]
)


def batch_first(planes: np.ndarray) -> np.ndarray:
    """To the libraries' layout, one matrix after another."""
    return np.moveaxis(planes, -1, 0)


def batch_last(batch: np.ndarray) -> np.ndarray:
    return np.moveaxis(batch, 0, -1)


def inputs(problem: Problem) -> Arrays:
    largest = 1 / 8 if problem.seed else 1
    matrices = uniform((3, 3, problem.size), -largest, largest, problem.dtype, seed=6)
    degenerate = _DEGENERATE[: problem.size - 1]
    batch_first(matrices)[1 : 1 + len(degenerate)] = degenerate
    return {"matrices": matrices}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"u": (3, 3, problem.size), "s": (3, problem.size), "vt": (3, 3, problem.size)}


def defines(problem: Problem) -> dict[str, float]:
    return {"SWEEPS": SWEEPS[problem.width], "TINY": TINY}


def _tolerance(problem: Problem, largest_singular_value: np.ndarray) -> np.ndarray:
    return TOLERANCE * (problem.eps * largest_singular_value + TINY)


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    def singular_values(part: slice) -> np.ndarray:
        return np.linalg.svd(
            batch_first(inputs["matrices"][..., part]).astype(np.float64), compute_uv=False
        ).T

    values = np.concatenate(in_chunks(singular_values, problem.size, chunk=1 << 13), axis=1)
    return {"s": Expected(values, _tolerance(problem, values[0]))}


def invariants(problem: Problem, inputs: Arrays, outputs: Arrays) -> Iterator[Check]:
    """U and Vt are not unique, so every matrix is held to the definition, which also pins down its S."""

    def faults(part: slice) -> dict[str, np.ndarray]:
        matrices = inputs["matrices"][..., part].astype(np.float64)
        u, s, vt = (outputs[name][..., part].astype(np.float64) for name in ("u", "s", "vt"))
        # The Frobenius norm is within a factor of 1.8 of S[0], and does not rest on the output.
        scale = _tolerance(problem, np.linalg.norm(matrices, axis=(0, 1))) / TOLERANCE
        identity = np.eye(3)[..., None]
        with np.errstate(invalid="ignore", over="ignore"):
            return {
                "U diag(S) Vt is not the matrix": _largest(
                    _times_transpose(u * s, vt.swapaxes(0, 1)) - matrices
                )
                / scale,
                "U is not orthogonal": _largest(_times_transpose(u, u) - identity) / problem.eps,
                "Vt is not orthogonal": _largest(_times_transpose(vt, vt) - identity) / problem.eps,
                "S does not descend to 0 or more": np.diff(s, axis=0, append=0).max(axis=0) / scale,
            }

    parts = in_chunks(faults, problem.size, chunk=1 << 13)
    for fault in parts[0]:
        in_eps = np.nan_to_num(np.concatenate([part[fault] for part in parts]), nan=np.inf, posinf=np.inf)
        worst = int(in_eps.argmax())
        reason = f"matrix {worst}: {fault} (off by {in_eps[worst]:.3g} eps, {TOLERANCE} allowed)"
        yield Check(bool(in_eps[worst] <= TOLERANCE), max(float(in_eps[worst]), 0) * problem.eps, reason)


def _times_transpose(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ikn,jkn->ijn", a, b)


def _largest(planes: np.ndarray) -> np.ndarray:
    return np.abs(planes).max(axis=(0, 1))


def cost(problem: Problem) -> Cost:
    flops = 3 * (SWEEPS[problem.width] * FLOPS_PER_JACOBI_ROTATION + FLOPS_PER_GIVENS_ROTATION)
    length = (9 + 21) * problem.size * problem.itemsize
    return Cost(
        flops=flops * problem.size, bytes=length, footprint=length, memory_bound=True, items=problem.size
    )
