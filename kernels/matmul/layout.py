"""The layout that cuBLAS and Triton share: aligned rows, and zeros beyond the edges."""

from collections.abc import Sequence
from typing import Any

from kernelsweep.backends.session import Session

from .._layout.padding import padded_to, rounded_up

_LINE_BYTES = 128


def operands(run: Session, larger: Sequence[int], transposed: bool = True) -> tuple[Any, Any, Any]:
    """Views of a, b and c for the `larger` M, N and K. Tensor cores prefer a b with contiguous columns."""
    (m, n, k), (more_m, more_n, more_k) = run.problem.params["shape"], larger
    pitch_n, pitch_k = (rounded_up(count, _LINE_BYTES // run.problem.itemsize) for count in (more_n, more_k))
    a = run.array("a", **padded_to((m, k), (more_m, pitch_k)))
    if transposed:
        pad = padded_to((n, k), (more_n, pitch_k)).get("pack", lambda array: array)
        b = run.array("b", pack=lambda array: pad(array.T)).T
    else:
        b = run.array("b", **padded_to((k, n), (more_k, pitch_n)))
    # PyTorch's product of 8-bit matrices takes only a contiguous c.
    c = run.array("c", **padded_to((m, n), (more_m, more_n if run.problem.width == 8 else pitch_n)))
    return a[:, :more_k], b[:more_k, :more_n], c[:, :more_n]
