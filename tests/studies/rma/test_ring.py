"""The ring and the pattern, in the C that every transport compiles."""

import ctypes

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import needs

from kernelsweep.studies.rma.ring import GUARD_BYTES, Transfer
from kernelsweep.studies.rma.transports.build import HERE
from kernelsweep.studies.rma.transports.cpu import C_FLAGS
from kernelsweep.studies.rma.transports.protocol import Difference, Image
from kernelsweep.toolchain import c_compiler

WALK = """
#include "memcpy.c"
void walk(const Rounds *rounds, u64 core, u64 *offsets) {
    offsets[0] = first_offset(rounds, core);
    for (u64 round = 1; round < rounds->loops; round++)
        offsets[round] = next_offset(rounds, offsets[round - 1]);
}
"""
POISON = 0xA5

transfers = st.builds(
    Transfer,
    operation=st.sampled_from(["put", "get"]),
    size=st.integers(0, 13).map(lambda exponent: 1 << exponent),
    cores=st.integers(1, 9),
    segment_kb=st.integers(1, 40),
    warmup_loops=st.integers(0, 20),
    loops=st.integers(1, 200),
).filter(lambda transfer: transfer.size <= transfer.segment_kb << 10)


@pytest.fixture(scope="module")
def native():
    needs("cc")
    return c_compiler.load_library(WALK, [*C_FLAGS, f"-I{HERE}/native"], ["-pthread"])


def offsets(native, transfer, core, count):
    found = (ctypes.c_uint64 * count)()
    native.walk(ctypes.byref(transfer.rounds((0, 0), 0, count)), ctypes.c_uint64(core), found)
    return list(found)


@given(transfers)
def test_the_span_is_the_longest_multiple_of_a_transfer_that_fits(transfer):
    limit = min(transfer.segment_kb << 10, (transfer.warmup_loops + transfer.loops) * transfer.size)
    assert transfer.span_bytes % transfer.size == 0
    assert transfer.size <= transfer.span_bytes <= limit < transfer.span_bytes + transfer.size
    assert transfer.ring_bytes + 2 * GUARD_BYTES <= transfer.memory_bytes


@given(transfer=transfers)
def test_offsets_follow_the_formula(native, transfer):
    size, span, count = transfer.size, transfer.span_bytes, transfer.warmup_loops + transfer.loops
    for core in range(transfer.cores):
        expected = [(index * size + core * span) % (transfer.cores * span) for index in range(count)]
        assert offsets(native, transfer, core, count) == expected


@given(transfer=transfers)
def test_one_lap_moves_each_byte_of_the_ring_exactly_once(native, transfer):
    laps = [offsets(native, transfer, core, transfer.rounds_per_lap) for core in range(transfer.cores)]
    moved = sorted(offset for lap in laps for offset in lap)
    assert moved == list(range(0, transfer.ring_bytes, transfer.size))


@pytest.mark.parametrize(("operation", "target", "source"), [("put", 2000, 1000), ("get", 1000, 2000)])
def test_put_goes_to_pe_1_and_get_comes_from_it(operation, target, source):
    transfer = Transfer(operation=operation, size=8, cores=1, segment_kb=1, warmup_loops=0, loops=1)
    rounds = transfer.rounds((1000, 2000), 0, 1)
    assert (rounds.target - GUARD_BYTES, rounds.source - GUARD_BYTES) == (target, source)


@given(ends=st.tuples(st.integers(0, 256), st.integers(0, 256)), changed=st.sets(st.integers(0, 255)))
def test_the_check_counts_every_changed_byte_inside_the_pattern_or_outside(native, ends, changed):
    memory, (begin, end) = (ctypes.c_ubyte * 256)(), sorted(ends)
    image, found = Image(ctypes.addressof(memory), len(memory), 1, begin, end), Difference.none()
    native.write_image(ctypes.byref(image))
    assert [byte != POISON for byte in memory] == [begin <= offset < end for offset in range(256)]
    for offset in changed:
        memory[offset] ^= 1
    native.compare_image(ctypes.byref(image), ctypes.byref(found))
    assert found.wrong_bytes == len(changed)
    assert found.first_offset == min(changed, default=Difference.none().first_offset)


def test_the_pattern_never_repeats_along_the_ring_or_between_passes(native):
    words, seen = (ctypes.c_uint64 * 65536)(), set()
    for seed in (0, 1):
        length = ctypes.sizeof(words)
        native.write_image(ctypes.byref(Image(ctypes.addressof(words), length, seed, 0, length)))
        seen.update(words)
    assert len(seen) == 2 * len(words)
