from typing import Any

import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, Skip, ceil_div, variant

from .._layout.taichi_scalars import Scalar
from .spec import interleave

# As in cuda_impl.py.
_BLOCKS_PER_SM = 384
_MOST_SOFTWARE_TURNS = 65535
_WARP = 32


@ti.func
def _pull(target: ti.template(), source: ti.template(), softening: float):
    offset = ti.Vector([source[0] - target[0], source[1] - target[1], source[2] - target[2]])
    inverse = ti.rsqrt(offset[0] * offset[0] + softening + offset[1] * offset[1] + offset[2] * offset[2])
    return offset * (inverse * inverse * inverse)


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan", rung="plain")
def plain(run: TaichiSession) -> Call:
    if run.arch == "vulkan" and run.software and run.size > _MOST_SOFTWARE_TURNS:
        raise Skip(f"Mesa's software Vulkan ends a loop after {_MOST_SOFTWARE_TURNS:,} turns")
    n, softening = run.size, float(run.inputs["softening"])
    positions, accelerations = run.field("positions"), run.field("accelerations")

    @ti.kernel
    def nbody(positions: run.type_of(positions), accelerations: run.type_of(accelerations), softening: float):
        for i in range(n):
            target = ti.Vector([positions[0, i], positions[1, i], positions[2, i]])
            pull = ti.Vector([0.0, 0.0, 0.0])
            for j in range(n):
                pull += _pull(
                    target, ti.Vector([positions[0, j], positions[1, j], positions[2, j]]), softening
                )
            for axis in ti.static(range(3)):
                accelerations[axis, i] = pull[axis]

    return lambda: nbody(positions, accelerations, softening)


@variant("taichi_cuda", rung="float4")
def float4(run: TaichiSession) -> Call:
    n = run.size

    @ti.kernel
    def nbody(bodies: ti.types.ndarray(), accelerations: ti.types.ndarray(), softening: float):
        for i in range(n):
            target, pull = bodies[i], ti.Vector([0.0, 0.0, 0.0])
            for j in range(n):
                source = bodies[j]
                pull += _pull(target, source, softening)
            for axis in ti.static(range(3)):
                accelerations[axis, i] = pull[axis]

    bodies, accelerations = run.array("positions", interleave, vector=True), run.array("accelerations")
    softening = float(run.inputs["softening"])
    return lambda: nbody(bodies, accelerations, softening)


def _tiled(
    run: TaichiSession,
    block: int = 256,
    unroll: int = 1,
    targets: int = 1,
    *,
    planes: bool = False,
    fields: bool = False,
) -> Call:
    """The same scheme as `tiled` in cuda.cu. With `planes`, the tile keeps x, y and z apart."""
    per_body, per_axis = (1, block) if planes else (4, 1)
    n, real = run.size, run.real
    columns, tiles = ceil_div(n, block * targets), ceil_div(n, block)
    wanted_rows = (
        ceil_div(_BLOCKS_PER_SM * run.multiprocessors, columns) if targets > 1 and run.arch == "cuda" else 1
    )
    rows = min(1 << (wanted_rows - 1).bit_length(), tiles)
    take, scalar = run.field if fields else run.array, Scalar(run, "softening", in_field=fields)
    bodies, accelerations = take("positions", interleave, vector=True), take("accelerations")
    run.launch_whole_grids()

    @ti.func
    def visit(tile: ti.template(), j: int, held: ti.template(), pulls: ti.template(), softening: float):
        source = ti.Vector([tile[j * per_body + axis * per_axis] for axis in ti.static(range(3))])
        for t in ti.static(range(targets)):
            pull = _pull(ti.Vector([held[t, 0], held[t, 1], held[t, 2]]), source, softening)
            for axis in ti.static(range(3)):
                pulls[t, axis] += pull[axis]

    @ti.kernel
    def nbody(bodies: run.type_of(bodies), accelerations: run.type_of(accelerations), given: scalar.type):
        if ti.static(rows > 1):
            for axis, i in ti.ndrange(3, n):
                accelerations[axis, i] = 0
        ti.loop_config(block_dim=block)
        for thread in range(rows * columns * block):
            tile = ti.simt.block.SharedArray((4 * block,), real)
            softening = scalar.read(given)
            lane, row = thread % block, thread // (columns * block)
            first = thread // block % columns * (block * targets) + lane
            held, pulls = ti.Matrix.zero(float, targets, 3), ti.Matrix.zero(float, targets, 3)
            for t in ti.static(range(targets)):
                for axis in ti.static(range(3)):
                    held[t, axis] = bodies[ti.min(first + t * block, n - 1)][axis]
            for turn in range((tiles - row + rows - 1) // rows):
                start = (row + turn * rows) * block
                loaded = bodies[ti.min(start + lane, n - 1)]
                ti.simt.block.sync()
                for axis in ti.static(range(3)):
                    tile[lane * per_body + axis * per_axis] = loaded[axis]
                ti.simt.block.sync()
                if ti.static(n % block == 0) or start + block <= n:
                    for group in range(block // unroll):
                        for k in ti.static(range(unroll)):
                            visit(tile, group * unroll + k, held, pulls, softening)
                else:
                    for j in range(n - start):
                        visit(tile, j, held, pulls, softening)
            for t in ti.static(range(targets)):
                if first + t * block < n:
                    for axis in ti.static(range(3)):
                        if ti.static(rows > 1):
                            accelerations[axis, first + t * block] += pulls[t, axis]
                        else:
                            accelerations[axis, first + t * block] = pulls[t, axis]

    return lambda: nbody(bodies, accelerations, scalar.value)


@variant("taichi_cuda", rung="shared-memory tiles")
def tiled(run: TaichiSession) -> Call:
    return _tiled(run)


@variant("taichi_cuda", rung="unrolled")
def unrolled(run: TaichiSession) -> Call:
    return _tiled(run, unroll=16)


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    rung="register-blocked",
    search=[
        {"block": 128, "unroll": 2, "targets": 8, "planes": False},
        {"block": 64, "unroll": 8, "targets": 2, "planes": True, "fields": True},
    ],
)
def register_blocked(run: TaichiSession, block: int, targets: int, **shape: Any) -> Call:
    # Few bodies get smaller blocks, so that they reach more multiprocessors.
    while block > _WARP and run.size**2 < block * block * targets * run.multiprocessors:
        block //= 2
    return _tiled(run, block, targets=targets, **shape)


@variant("taichi_cpu", name="tuned", rung="register-blocked", search={"targets": [2, 1]})
def flat_planes(run: TaichiSession, targets: int) -> Call:
    """Flat arrays and scalar sums, so that LLVM vectorises the loop over the sources."""
    n, groups = run.size, ceil_div(run.size, targets)

    @ti.kernel
    def nbody(positions: ti.types.ndarray(), accelerations: ti.types.ndarray(), softening: float):
        ti.loop_config(block_dim=16)
        for group in range(groups):
            held, pulls = ti.Matrix.zero(float, targets, 3), ti.Matrix.zero(float, targets, 3)
            for t, axis in ti.static(ti.ndrange(targets, 3)):
                held[t, axis] = positions[axis * n + ti.min(group * targets + t, n - 1)]
            for j in range(n):
                source = ti.Vector([positions[j], positions[n + j], positions[2 * n + j]])
                for t in ti.static(range(targets)):
                    pull = _pull(ti.Vector([held[t, 0], held[t, 1], held[t, 2]]), source, softening)
                    for axis in ti.static(range(3)):
                        pulls[t, axis] += pull[axis]
            for t, axis in ti.static(ti.ndrange(targets, 3)):
                accelerations[axis, ti.min(group * targets + t, n - 1)] = pulls[t, axis]

    run.split_loops_as_written()
    positions = run.array("positions", pack=lambda planes: planes.reshape(-1))
    arguments = (positions, run.array("accelerations"), float(run.inputs["softening"]))
    return lambda: nbody(*arguments)
