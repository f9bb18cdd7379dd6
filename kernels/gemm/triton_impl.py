import triton
import triton.language as tl

from kernelsweep.backends.triton import TritonSession
from kernelsweep.plugin import Call, ceil_div, variant

_BAND = tl.constexpr(8)


@triton.jit
def multiply(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    n: tl.tensor,
    rows: tl.constexpr,
    columns: tl.constexpr,
    step: tl.constexpr,
) -> None:
    # Programs go down a band of tiles before they go across, so that neighbours find their inputs in L2.
    in_band = _BAND * tl.cdiv(n, columns)
    first, place = tl.program_id(0) // in_band * _BAND, tl.program_id(0) % in_band
    height = tl.minimum(tl.cdiv(n, rows) - first, _BAND)
    y = ((first + place % height) * rows + tl.arange(0, rows))[:, None]
    x = (place // height * columns + tl.arange(0, columns))[None, :]
    k = tl.arange(0, step)
    from_a, from_b = a + y.to(tl.int64) * n + k[None, :], b + k[:, None] * n + x
    sums = tl.zeros([rows, columns], c.dtype.element_ty)
    for done in range(0, n, step):
        left = tl.load(from_a, mask=(y < n) & (k[None, :] < n - done), other=0.0)
        right = tl.load(from_b, mask=(k[:, None] < n - done) & (x < n), other=0.0)
        # The default would round float32 inputs to TF32.
        sums = tl.dot(left, right, sums, input_precision="ieee", out_dtype=sums.dtype)
        from_a += step
        from_b += step * n
    tl.store(c + y.to(tl.int64) * n + x, sums, mask=(y < n) & (x < n))


@variant(
    "triton",
    widths=[32],
    search=[
        {"rows": 128, "columns": 128, "step": 16, "warps": 8, "stages": 3},
        {"rows": 64, "columns": 128, "step": 32, "warps": 4, "stages": 3},
        {"rows": 64, "columns": 64, "step": 16, "warps": 4, "stages": 4},
    ],
)
@variant(
    "triton",
    widths=[64],
    search=[
        {"rows": 64, "columns": 64, "step": 16, "warps": 4, "stages": 3},
        {"rows": 128, "columns": 128, "step": 16, "warps": 8, "stages": 3},
    ],
)
def tuned(run: TritonSession, rows: int, columns: int, step: int, warps: int, stages: int) -> Call:
    a, b, c, n = run.array("a"), run.array("b"), run.array("c"), run.size
    launch = multiply[(ceil_div(n, rows) * ceil_div(n, columns),)]
    return lambda: launch(a, b, c, n, rows, columns, step, num_warps=warps, num_stages=stages)
