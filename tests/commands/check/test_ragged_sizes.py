"""`kernelsweep check` finds a size that fits no block, whatever sizes a spec takes."""

from types import SimpleNamespace

import numpy as np
import pytest
from support import needs

from kernelsweep.commands.check.ragged import ragged_size
from kernelsweep.plugin import Problem, Skip


def refusing(is_valid, error):
    def length(size):
        if not is_valid(size):
            raise error
        return size

    return length


def spec_of(length=int, in_reference=int, min_size=1):
    return SimpleNamespace(
        min_size=min_size,
        cost=lambda problem: None,
        inputs=lambda problem: {"x": np.empty(length(problem.size))},
        outputs=lambda problem: {"total": (1,)},
        reference=lambda problem, inputs: in_reference(problem.size),
    )


@pytest.mark.parametrize(
    ("spec", "size", "expected"),
    [
        (spec_of(), 4096, 4093),
        (spec_of(), 1000, 997),
        (spec_of(), 1, None),
        (spec_of(min_size=4096), 4096, 4099),
        (spec_of(lambda size: 10), 64, 61),  # the size counts steps
        (spec_of(refusing(lambda size: size % 16 == 0, ValueError)), 4096, 251 * 16),
        (spec_of(refusing(lambda size: size % 2 == 0, Skip("odd"))), 4096, 2039 * 2),
        (spec_of(in_reference=refusing(lambda size: size % 64 == 0, AssertionError)), 4096, 61 * 64),
        (spec_of(refusing(lambda size: size.bit_count() == 1, SystemExit)), 4096, None),
        (spec_of(lambda size: size // 64 * 64), 4096, 61 * 64),
        (spec_of(lambda size: -(-size // 64) * 64), 4096, 61 * 64),
        (spec_of(lambda size: 1 << (size - 1).bit_length()), 4096, None),
    ],
)
def test_the_most_ragged_size_that_the_spec_takes_as_it_is(spec, size, expected):
    assert ragged_size(spec, Problem(size)) == expected


@pytest.mark.slow
def test_a_lost_tail_is_wrong_in_a_spec_without_awkward_sizes(project):
    needs("cc")
    project.edit("kernels/reduce/spec.py", "AWKWARD_SIZES = [1, 70001]", "")
    project.edit("kernels/reduce/cpu.c", "i < n; i++", "i < n / 64 * 64; i++")
    grid = ["algorithms=reduce", "backends=c", "widths=32", "sizes.reduce=[4096]"]
    output = project.run("-m", "kernelsweep", "check", *grid, status=1)
    assert "ragged size 4,093" in output and "2 cells: 1 ok, 0 skipped, 1 wrong" in output
