"""One-sided Jacobi, as in cuda.cu. `ti.svd` fails the check: its worst results are thousands of eps off."""

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div, variant

from .spec import SWEEPS, TINY

Array = ti.types.ndarray()


@ti.func
def _rotate(a: ti.template(), b: ti.template(), x: float, y: float):
    """Turn two rows by the angle of the vector (x, y)."""
    scale = ti.rsqrt(x * x + y * y)
    cosine, sine = x * scale, y * scale
    # By entry: Taichi 1.7 gives wrong values in a loop that writes whole vectors and reads their entries.
    for k in ti.static(range(6)):
        a[k], b[k] = cosine * a[k] + sine * b[k], cosine * b[k] - sine * a[k]


@ti.func
def _orthogonalise(a: ti.template(), b: ti.template()):
    """Of the two rotations that make the rows orthogonal, this takes the one that leaves `a` the longer."""
    excess = a[0] * a[0] + a[1] * a[1] + a[2] * a[2] - (b[0] * b[0] + b[1] * b[1] + b[2] * b[2])
    overlap = 2 * (a[0] * b[0] + a[1] * b[1] + a[2] * b[2])
    squared = excess * excess + (overlap * overlap + TINY * TINY)
    total = ti.abs(excess) + squared * ti.rsqrt(squared)
    _rotate(a, b, ti.select(excess < 0, overlap, total), ti.select(excess < 0, total, overlap))


@ti.func
def _eliminate(a: ti.template(), b: ti.template(), column: ti.template()):
    _rotate(a, b, ti.select(ti.abs(a[column]) < TINY, TINY, a[column]), b[column])


@ti.func
def _sweep(a: ti.template(), b: ti.template(), c: ti.template()):
    _orthogonalise(a, b)
    _orthogonalise(a, c)
    _orthogonalise(b, c)


@ti.func
def _svd(matrix: ti.template(), sweeps: ti.template(), unrolled: ti.template()):
    """U, S and Vt. Each row carries a row of the identity, which collects the rotations."""
    a = ti.Vector([matrix[0, 0], matrix[0, 1], matrix[0, 2], 1.0, 0.0, 0.0])
    b = ti.Vector([matrix[1, 0], matrix[1, 1], matrix[1, 2], 0.0, 1.0, 0.0])
    c = ti.Vector([matrix[2, 0], matrix[2, 1], matrix[2, 2], 0.0, 0.0, 1.0])
    if ti.static(unrolled):
        for _ in ti.static(range(sweeps)):
            _sweep(a, b, c)
    else:
        for _ in range(sweeps):
            _sweep(a, b, c)
    # The rows are now diag(S) Vt. A QR step parts the two, even where a row is zero.
    x = ti.Vector([a[0], b[0], c[0], 1.0, 0.0, 0.0])
    y = ti.Vector([a[1], b[1], c[1], 0.0, 1.0, 0.0])
    z = ti.Vector([a[2], b[2], c[2], 0.0, 0.0, 1.0])
    _eliminate(x, y, 0)
    _eliminate(x, z, 0)
    _eliminate(y, z, 1)
    sign = ti.select(z[2] < 0, -1.0, 1.0)
    u = ti.Matrix([[a[k], b[k], c[k]] for k in range(3, 6)])
    vt = ti.Matrix([[x[3], x[4], x[5]], [y[3], y[4], y[5]], [sign * z[3], sign * z[4], sign * z[5]]])
    return u, ti.abs(ti.Vector([x[0], y[1], z[2]])), vt


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    n, sweeps = run.size, SWEEPS[run.problem.width]
    fields = [run.field(name) for name in ("matrices", "u", "s", "vt")]
    of_matrices, of_vectors = run.type_of(fields[0]), run.type_of(fields[2])

    @ti.kernel
    def svd3(matrices: of_matrices, all_u: of_matrices, all_s: of_vectors, all_vt: of_matrices):
        for i in range(n):
            matrix = ti.Matrix([[matrices[row, column, i] for column in range(3)] for row in range(3)])
            u, s, vt = _svd(matrix, sweeps, True)
            for row, column in ti.static(ti.ndrange(3, 3)):
                all_u[row, column, i], all_vt[row, column, i] = u[row, column], vt[row, column]
            for row in ti.static(range(3)):
                all_s[row, i] = s[row]

    return lambda: svd3(*fields)


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    search=[{"block": 128, "per_thread": 2}, {"block": 64, "per_thread": 1, "fields": True}],
)
def flat(run: TaichiSession, block: int, per_thread: int, fields: bool = False) -> Call:
    """Flat arrays make each plane a constant offset. A thread loads all its matrices before it uses any."""
    n, sweeps = run.size, SWEEPS[run.problem.width]
    threads = ceil_div(n, block * per_thread) * block
    arrays = [(run.field if fields else run.array)(name, np.ravel) for name in ("matrices", "u", "s", "vt")]
    of_matrices, of_vectors = run.type_of(arrays[0]), run.type_of(arrays[2])
    run.launch_whole_grids()

    @ti.kernel
    def svd3(matrices: of_matrices, all_u: of_matrices, all_s: of_vectors, all_vt: of_matrices):
        ti.loop_config(block_dim=block)
        for thread in range(threads):
            first = ti.i32(ti.u32(thread) // block) * (block * (per_thread - 1)) + thread
            # Threads beyond the end repeat the last matrix.
            own = [ti.min(first + m * block, n - 1) for m in range(per_thread)]
            loaded = [
                ti.Matrix([[matrices[(3 * r + c) * n + i] for c in range(3)] for r in range(3)]) for i in own
            ]
            for m in ti.static(range(per_thread)):
                u, s, vt = _svd(loaded[m], sweeps, False)
                for row, column in ti.static(ti.ndrange(3, 3)):
                    all_u[(3 * row + column) * n + own[m]] = u[row, column]
                    all_vt[(3 * row + column) * n + own[m]] = vt[row, column]
                for row in ti.static(range(3)):
                    all_s[row * n + own[m]] = s[row]

    return lambda: svd3(*arrays)


@variant("taichi_cpu", name="tuned", search={"batch": [16, 32]})
def staged(run: TaichiSession, batch: int) -> Call:
    """LLVM vectorises no loop that stores to an ndarray or a field, so the work is done in a local vector."""
    n, sweeps = run.size, SWEEPS[run.problem.width]
    run.split_loops_as_written()

    @ti.kernel
    def svd3(matrices: Array, all_u: Array, all_s: Array, all_vt: Array):
        ti.loop_config(block_dim=64)
        for group in range(ti.static(ceil_div(n, batch))):
            stage, first = ti.Vector.zero(float, 21 * batch), group * batch
            count = ti.min(batch, n - first)
            for plane in range(9):
                for i in range(count):
                    stage[plane * batch + i] = matrices[plane * n + first + i]
            for i in range(batch):
                matrix = ti.Matrix([[stage[(3 * r + c) * batch + i] for c in range(3)] for r in range(3)])
                u, s, vt = _svd(matrix, sweeps, True)
                for row, column in ti.static(ti.ndrange(3, 3)):
                    stage[(3 * row + column) * batch + i] = u[row, column]
                    stage[(9 + 3 * row + column) * batch + i] = vt[row, column]
                for row in ti.static(range(3)):
                    stage[(18 + row) * batch + i] = s[row]
            for plane in range(9):
                for i in range(count):
                    all_u[plane * n + first + i] = stage[plane * batch + i]
                    all_vt[plane * n + first + i] = stage[(9 + plane) * batch + i]
            for plane in range(3):
                for i in range(count):
                    all_s[plane * n + first + i] = stage[(18 + plane) * batch + i]

    arrays = [run.array(name, pack=np.ravel) for name in ("matrices", "u", "s", "vt")]
    return lambda: svd3(*arrays)
