import math

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div, variant

from .._warp.taichi_warp import ALL_LANES, Warp
from .tiling import POST_WORDS, fit

# On Vulkan, each block adds up the totals of all spans before its own.
_MOST_SPANS = 4096


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    """Three passes over sqrt(n) chunks. Taichi's own PrefixSumExecutor takes only integers."""
    n, chunk = run.size, math.isqrt(run.size)
    chunks = ceil_div(n, chunk)
    x, sums, through = run.field("x"), run.field("sums"), run.scratch_field(chunks + 1)

    @ti.kernel
    def scan(x: run.type_of(x), sums: run.type_of(sums), through: run.type_of(through)):
        for part in range(chunks):
            total = 0.0
            for i in range(part * chunk, ti.min(n, (part + 1) * chunk)):
                total += x[i]
            through[part + 1] = total
        ti.loop_config(serialize=True)
        for part in range(chunks):
            through[part + 1] = through[part + 1] + through[part]
        for part in range(chunks):
            running = through[part]
            for i in range(part * chunk, ti.min(n, (part + 1) * chunk)):
                running += x[i]
                sums[i] = running

    return lambda: scan(x, sums, through)


@variant(
    "taichi_cuda",
    name="tuned",
    search=[{"block": 256, "packs": 8}, {"block": 512, "packs": 8, "vector_bytes": 4, "fields": True}],
)
def single_pass(
    run: TaichiSession, block: int, packs: int, vector_bytes: int = 16, *, fields: bool = False
) -> Call:
    """The look-back of cuda.cu. The arrays hold vectors, padded to whole tiles."""
    if not run.may_switch:
        # In Taichi's own grid a block takes several tiles, and may wait for one that can never start.
        return two_passes(run, block, items=15)
    n, real, words, warps = run.size, run.real, run.problem.width // 32, block // 32
    lanes = max(1, vector_bytes // run.problem.itemsize)
    packs, tiles = fit(run.problem, block, packs, run.multiprocessors, lanes * run.problem.itemsize)
    # With the range of an index known, a thread's addresses are constant offsets from its first.
    warp_mask = (1 << (tiles * warps).bit_length()) - 1
    across = Warp(run)
    bits_type = across.bits_type
    run.launch_whole_grids()
    if not fields:  # Taichi crashes on a field's whole vectors
        run.keep_vectors()

    def pack(flat: np.ndarray) -> np.ndarray:
        padding = tiles * block * packs * lanes - n
        return (np.pad(flat, (0, padding)) if padding else flat).reshape(-1, lanes)

    take, scratch = (run.field, run.scratch_field) if fields else (run.array, run.scratch)
    x, sums = (take(name, pack, lambda packed: packed.reshape(-1)[:n], vector=True) for name in ("x", "sums"))
    posts = scratch(tiles * POST_WORDS, np.int64)

    # Atomics are Taichi's only accesses that are sure to reach memory. Tags only grow, so a maximum stores.
    @ti.func
    def write(posts: ti.template(), index: int, value: float, tag: int):
        for w in ti.static(range(words)):
            part = ti.u32(ti.bit_cast(value, bits_type) >> 32 * w)
            ti.atomic_max(posts[index * POST_WORDS + w], ti.i64(tag) << 32 | ti.i64(part))

    @ti.func
    def look_back(posts: ti.template(), index: int, lane: int, stamp: int):
        total, earlier, complete = 0.0, index - 1 - lane, 0
        while complete == 0:
            bits, tag, pending = bits_type(0), stamp + 1, earlier >= 0
            while pending:
                read = ti.Vector(
                    [ti.atomic_max(posts[earlier * POST_WORDS + w], ti.i64(0)) for w in range(words)]
                )
                tag, bits = ti.i32(read[0] >> 32), 0
                pending = tag < stamp or ti.i32(read[words - 1] >> 32) != tag
                for w in ti.static(range(words)):
                    bits |= bits_type(ti.u32(read[w])) << 32 * w
            ti.simt.warp.sync(ti.u32(ALL_LANES))
            complete = ti.simt.warp.ballot(tag & 1)
            if complete & ((1 << lane) - 1) == 0:
                total += ti.bit_cast(bits, real)
            earlier -= 32
        return across.sum(total, lane)

    @ti.kernel
    def scan(x: run.type_of(x), sums: run.type_of(sums), posts: run.type_of(posts)):
        ti.loop_config(block_dim=block)
        for thread in range(tiles * block):
            of_warp = ti.simt.block.SharedArray((warps + 1,), real)
            index, warp, lane = ti.i32(ti.u32(thread) // block), thread >> 5 & (warps - 1), thread & 31
            first = (thread >> 5 & warp_mask) * (32 * packs) + lane
            held = [x[first + 32 * p] for p in range(packs)]
            # Every call leaves the same tag on all posts, so the tile's own tells which is next.
            stamp = (ti.i32(posts[index * POST_WORDS] >> 32) | 1) + 1
            total = 0.0
            for p in ti.static(range(packs)):
                for e in ti.static(range(1, lanes)):
                    held[p][e] = held[p][e] + held[p][e - 1]
                total += held[p][lanes - 1]
            total = across.sum(total, lane)
            if lane == 0:
                of_warp[warp] = total
            ti.simt.block.sync()
            warp_total = of_warp[lane & (warps - 1)]
            if warp == 0:
                tile_total = across.sum(ti.select(lane < warps, warp_total, 0.0), lane)
                if lane == 0:
                    write(posts, index, tile_total, stamp)
                before = look_back(posts, index, lane, stamp)
                if lane == 0:
                    write(posts, index, before + tile_total, stamp + 1)
                    of_warp[warps] = before
            carry = across.sum(ti.select(lane < warp, warp_total, 0.0), lane)
            for p in ti.static(range(packs)):
                through = across.scan(held[p][lanes - 1], lane)
                held[p] = held[p] + (carry + (through - held[p][lanes - 1]))
                carry += across.of_last_lane(through)
            ti.simt.block.sync()
            before_tile = of_warp[warps]
            for p in ti.static(range(packs)):
                sums[first + 32 * p] = held[p] + before_tile

    return lambda: scan(x, sums, posts)


@variant("taichi_cpu", name="tuned", search={"group": [8, 4]})
def grouped(run: TaichiSession, group: int) -> Call:
    """A chunk per core. Sums within a group do not wait for the carry, which shortens the chain of adds."""
    n, chunk = run.size, ceil_div(run.size, (run.cores or 1) * group) * group
    chunks = ceil_div(n, chunk)
    run.split_loops_as_written()

    @ti.kernel
    def scan(x: ti.types.ndarray(), sums: ti.types.ndarray(), totals: ti.types.ndarray()):
        ti.loop_config(block_dim=1)
        for part in range(chunks - 1):
            total = 0.0
            for i in range(part * chunk, (part + 1) * chunk):
                total += x[i]
            totals[part] = total
        ti.loop_config(block_dim=1)
        for part in range(chunks):
            carry, start = 0.0, part * chunk
            for earlier in range(part):
                carry += totals[earlier]
            end = ti.min(n, start + chunk)
            groups = (end - start) // group
            for turn in range(groups):
                first = start + turn * group
                through = ti.Vector([x[first + k] for k in range(group)])
                for k in ti.static(range(1, group)):
                    through[k] += through[k - 1]
                for k in ti.static(range(group)):
                    sums[first + k] = carry + through[k]
                carry += through[group - 1]
            for i in range(start + groups * group, end):
                carry += x[i]
                sums[i] = carry

    arguments = (run.array("x"), run.array("sums"), run.scratch(chunks))
    return lambda: scan(*arguments)


@variant("taichi_vulkan", name="tuned", search=[{"block": 256, "items": 15}, {"block": 128, "items": 31}])
def two_passes(run: TaichiSession, block: int, items: int) -> Call:
    """Vulkan does not promise that a waiting block lets others run, so a first pass sums each span."""
    n, real = run.size, run.real
    items = items * 32 // run.problem.width | 1
    tile = block * items
    rounds = ceil_div(n, tile * _MOST_SPANS)
    spans = ceil_div(n, tile * rounds)

    @ti.func
    def block_scan(through: ti.template(), me: int, value: float):
        ti.simt.block.sync()
        through[me] = value
        for power in ti.static(range(block.bit_length() - 1)):
            ti.simt.block.sync()
            lower = ti.select(me >= 1 << power, through[ti.max(me - (1 << power), 0)], 0.0)
            ti.simt.block.sync()
            through[me] = through[me] + lower
        ti.simt.block.sync()

    @ti.func
    def element(x: ti.template(), i: int):
        return ti.select(i < n, x[ti.min(i, n - 1)], 0.0)

    @ti.kernel
    def sum_spans(x: ti.types.ndarray(), totals: ti.types.ndarray()):
        ti.loop_config(block_dim=block)
        for thread in range(spans * block):
            through = ti.simt.block.SharedArray((block,), real)
            span, me, total = thread // block, thread % block, 0.0
            for turn in range(rounds):
                for k in ti.static(range(items)):
                    total += element(x, (span * rounds + turn) * tile + k * block + me)
            block_scan(through, me, total)
            if me == 0:
                totals[span] = through[block - 1]

    @ti.kernel
    def scan_spans(x: ti.types.ndarray(), sums: ti.types.ndarray(), totals: ti.types.ndarray()):
        ti.loop_config(block_dim=block)
        for thread in range(spans * block):
            through = ti.simt.block.SharedArray((block,), real)
            held = ti.simt.block.SharedArray((tile,), real)
            span, me, earlier = thread // block, thread % block, 0.0
            for k in range((span - me + block - 1) // block):
                earlier += totals[me + k * block]
            block_scan(through, me, earlier)
            carry = through[block - 1]
            for turn in range(rounds):
                first = (span * rounds + turn) * tile + me
                for k in ti.static(range(items)):
                    held[me + k * block] = element(x, first + k * block)
                ti.simt.block.sync()
                own = ti.Vector([held[me * items + k] for k in range(items)])
                for k in ti.static(range(1, items)):
                    own[k] += own[k - 1]
                block_scan(through, me, own[items - 1])
                before = carry + through[me] - own[items - 1]
                carry += through[block - 1]
                for k in ti.static(range(items)):
                    held[me * items + k] = before + own[k]
                ti.simt.block.sync()
                for k in ti.static(range(items)):
                    if first + k * block < n:
                        sums[first + k * block] = held[me + k * block]

    x, sums, totals = run.array("x"), run.array("sums"), run.scratch(spans)
    return lambda: (sum_spans(x, totals), scan_spans(x, sums, totals))
