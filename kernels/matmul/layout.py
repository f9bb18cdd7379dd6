"""The layout that cuBLAS and Triton share: aligned rows, and zeros beyond the edges."""

from typing import Any

from kernelsweep.backends.session import Session

from .._layout.padding import padded_to, rounded_up

_LINE_BYTES = 128
_MULTIPLE = 16  # cuBLAS's fastest kernels, and all of those for 8 bits, need it of N and K


def operands(run: Session, transposed: bool = True) -> tuple[Any, Any, Any]:
    """Views of a, b and c, with N and K rounded up. Tensor cores prefer a b whose columns are contiguous."""
    m, n, k = run.problem.params["shape"]
    wide_n, wide_k = rounded_up(n, _MULTIPLE), rounded_up(k, _MULTIPLE)
    pitch_n, pitch_k = (rounded_up(count, _LINE_BYTES // run.problem.itemsize) for count in (n, k))
    a = run.array("a", **padded_to((m, k), (m, pitch_k)))
    if transposed:
        pad = padded_to((n, k), (wide_n, pitch_k)).get("pack", lambda array: array)
        b = run.array("b", pack=lambda array: pad(array.T)).T
    else:
        b = run.array("b", **padded_to((k, n), (wide_k, pitch_n)))
    # Only a contiguous c takes cuBLAS's product of 8-bit matrices.
    c = run.array("c", **padded_to((m, n), (m, wide_n if run.problem.width == 8 else pitch_n)))
    return a[:, :wide_k], b[:wide_k, :wide_n], c[:, :wide_n]
