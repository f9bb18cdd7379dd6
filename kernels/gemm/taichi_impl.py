import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div, variant

# The side of the square of c that one CPU task computes; every tile shape divides it.
_CPU_BLOCK = 48


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    n = run.size

    @ti.kernel
    def gemm(a: ti.types.ndarray(), b: ti.types.ndarray(), c: ti.types.ndarray()):
        for i, j in ti.ndrange(n, n):
            total = 0.0
            for k in range(n):
                total += a[i, k] * b[k, j]
            c[i, j] = total

    matrices = [run.array(name) for name in "abc"]
    return lambda: gemm(*matrices)


@ti.func
def _split(number: int, divisor: ti.template()):
    """Unsigned divmod: LLVM then knows the ranges, and the assembler can merge loads into 16 bytes."""
    return ti.i32(ti.u32(number) // ti.u32(divisor)), ti.i32(ti.u32(number) % ti.u32(divisor))


def _flat_matrices(run: TaichiSession) -> list[object]:
    """With one index and a constant side, addresses are constant offsets."""
    return [run.array(name, pack=lambda matrix: matrix.reshape(-1)) for name in "abc"]


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    search=[
        {"tile": [128, 128], "per_thread": [8, 8], "unroll": 8},
        {"tile": [128, 128], "per_thread": [8, 16], "unroll": 8},
        {"tile": [32, 64], "per_thread": [4, 4], "unroll": 8},
    ],
)
def register_tiled(run: TaichiSession, tile: list[int], per_thread: list[int], unroll: int, depth: int = 8) -> Call:
    """The tiles of cuda.cu. Taichi has no asynchronous copy, so the next slice waits in registers."""
    n, real, lanes = run.size, run.real, 16 // run.problem.itemsize
    rows, thread_rows = (count * 32 // run.problem.width for count in (tile[0], per_thread[0]))
    columns, thread_columns = tile[1], per_thread[1]
    block, warps_across = rows // thread_rows * (columns // thread_columns), columns // (8 * thread_columns)
    tiles_across, slices = ceil_div(n, columns), ceil_div(n, depth)
    threads = ceil_div(n, rows) * tiles_across * block
    a_step, b_step, pitch = block // depth, block // columns, rows + lanes
    a_count, b_count, stage = rows // a_step, depth // b_step, depth * (pitch + columns)
    whole = n % rows == 0 and n % columns == 0
    zigzag = [(i, j) for j in range(thread_columns) for i in range(thread_rows)[:: -1 if j % 2 else 1]]
    run.launch_whole_grids()

    @ti.func
    def element(matrix: ti.template(), row: int, column: int, down: ti.template()):
        value = 0.0
        if ti.static(whole):
            value = matrix[row * n + column + down * n]
        elif row + down < n and column < n:
            value = matrix[row * n + column + down * n]
        return value

    @ti.func
    def multiply(ring: ti.template(), at_a: int, at_b: int, sums: ti.template()):
        of_a = ti.Vector([ring[at_a + (i // lanes * 4 * lanes + i % lanes)] for i in range(thread_rows)])
        of_b = ti.Vector([ring[at_b + (j // lanes * 8 * lanes + j % lanes)] for j in range(thread_columns)])
        sums = sums + ti.Vector([of_a[i] * of_b[j] for i, j in zigzag])

    @ti.kernel
    def gemm(a: ti.types.ndarray(), b: ti.types.ndarray(), c: ti.types.ndarray()):
        ti.loop_config(block_dim=block)
        for thread in range(threads):
            ring = ti.simt.block.SharedArray((2 * stage,), real)
            index, me = _split(thread, block)
            tile_row, tile_column = _split(index, tiles_across)
            top, left = tile_row * rows, tile_column * columns
            warp_row, warp_column = _split(me >> 5, warps_across)
            row = warp_row * (4 * thread_rows) + ((me >> 3 & 2) + (me & 1)) * lanes
            column = warp_column * (8 * thread_columns) + (me >> 1 & 7) * lanes
            a_row, a_k = _split(me, depth)
            b_k, b_column = _split(me, columns)
            sums = ti.Vector.zero(float, len(zigzag))
            next_a = ti.Vector([element(a, top + a_row, a_k, i * a_step) for i in range(a_count)])
            next_b = ti.Vector([element(b, b_k, left + b_column, i * b_step) for i in range(b_count)])
            for turn in range(slices):
                at_a = (turn & 1) * stage
                at_b = at_a + depth * pitch
                for i in ti.static(range(a_count)):
                    ring[at_a + a_k * pitch + a_row + i * a_step] = next_a[i]
                for i in ti.static(range(b_count)):
                    ring[at_b + me + i * block] = next_b[i]
                start = _split(turn + 1, slices)[1] * depth
                for i in ti.static(range(a_count)):
                    next_a[i] = element(a, top + a_row, start + a_k, i * a_step)
                for i in ti.static(range(b_count)):
                    next_b[i] = element(b, start + b_k, left + b_column, i * b_step)
                ti.simt.block.sync()
                for group in range(depth // unroll):
                    for step in ti.static(range(unroll)):
                        k = group * unroll + step
                        multiply(ring, at_a + k * pitch + row, at_b + k * columns + column, sums)
            for slot in ti.static(range(len(zigzag))):
                i, j = ti.static(zigzag[slot])
                y = top + row + (i // lanes * 4 * lanes + i % lanes)
                x = left + column + (j // lanes * 8 * lanes + j % lanes)
                if ti.static(whole):
                    c[y * n + x] = sums[slot]
                elif y < n and x < n:
                    c[y * n + x] = sums[slot]

    matrices = _flat_matrices(run)
    return lambda: gemm(*matrices)


@variant("taichi_cpu", name="tuned", search=[{"rows": 4, "columns": 4}, {"rows": 4, "columns": 3}])
def dot_products(run: TaichiSession, rows: int, columns: int) -> Call:
    """LLVM vectorises sums along k, so b is transposed and a tile of c is rows x columns dot products."""
    n, slices = run.size, ceil_div(run.size * run.problem.itemsize, 4096)
    depth = ceil_div(n, 64 * slices) * 64
    # The padding keeps the rows of a tile in different cache sets.
    pitch, blocks = slices * depth + 16, ceil_div(n, _CPU_BLOCK)
    padded = blocks * _CPU_BLOCK
    run.split_loops_as_written()

    @ti.kernel
    def gemm(
        a: ti.types.ndarray(),
        b: ti.types.ndarray(),
        c: ti.types.ndarray(),
        a_rows: ti.types.ndarray(),
        b_columns: ti.types.ndarray(),
    ):
        ti.loop_config(block_dim=1)
        for strip in range(ceil_div(n, 16)):
            for i in range(16 * strip, ti.min(16 * strip + 16, n)):
                for k in range(n):
                    a_rows[i * pitch + k] = a[i * n + k]
            for k in range(n):
                for j in range(16 * strip, ti.min(16 * strip + 16, n)):
                    b_columns[j * pitch + k] = b[k * n + j]
        ti.loop_config(block_dim=1)
        for block in range(blocks * blocks):
            top, left = block // blocks * _CPU_BLOCK, block % blocks * _CPU_BLOCK
            down, across = ti.min(_CPU_BLOCK, n - top), ti.min(_CPU_BLOCK, n - left)
            for turn, tile_row, tile_column in ti.ndrange(slices, (down + rows - 1) // rows, (across + columns - 1) // columns):
                y, x = top + tile_row * rows, left + tile_column * columns
                at_a, at_b = y * pitch + turn * depth, x * pitch + turn * depth
                sums = ti.Matrix.zero(float, rows, columns)
                for k in range(depth):
                    of_a = ti.Vector([a_rows[at_a + i * pitch + k] for i in range(rows)])
                    of_b = ti.Vector([b_columns[at_b + j * pitch + k] for j in range(columns)])
                    sums = sums + of_a.outer_product(of_b)
                for i, j in ti.static(ti.ndrange(rows, columns)):
                    if y + i < n and x + j < n:
                        at = (y + i) * n + x + j
                        if turn > 0:
                            sums[i, j] += c[at]
                        c[at] = sums[i, j]

    arguments = (*_flat_matrices(run), run.scratch(padded * pitch), run.scratch(padded * pitch))
    return lambda: gemm(*arguments)
