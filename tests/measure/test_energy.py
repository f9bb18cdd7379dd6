import threading
import time

import numpy as np
import pytest
from support import needs

from kernelsweep.measure.energy import joules_between, joules_per_call


@pytest.mark.parametrize("call_s", [2e-4, 0.024, 0.07, 0.13, 0.42, 1.5])
@pytest.mark.parametrize("phase_s", [0.0, 0.037, 0.099])
def test_the_first_answer_is_close_whatever_the_calls_length(call_s, phase_s):
    """A board that draws 500 W, under a counter that moves every 0.1 s and is seen up to 5 ms late."""
    late = np.random.default_rng(0).uniform(0, 0.005, 60)
    steps = [(phase_s + 0.1 * count + late[count], 50_000 * count) for count in range(60)]
    ends = call_s * np.arange(1, 6 / call_s)
    answers = (joules_between(steps[:count], ends) for count in range(60))
    assert next(filter(None, answers)) == pytest.approx(500 * call_s, rel=0.04)


@pytest.mark.parametrize("reading", [None, 7])
@pytest.mark.slow
def test_a_counter_that_is_missing_or_stuck_gives_nothing_and_leaves_no_thread(reading):
    threads = threading.active_count()
    assert joules_per_call(lambda: reading, lambda: time.sleep(0.01), 0.01) is None
    assert threading.active_count() == threads


def test_the_counter_is_read_while_the_calls_run():
    calls = []
    joules = joules_per_call(lambda: 250 * len(calls), lambda: (time.sleep(0.05), calls.append(1)), 1)
    assert joules == pytest.approx(0.25, rel=0.35)


@pytest.mark.gpu(alone=True)
def test_a_cells_energy_is_what_a_gpu_can_draw(project):
    needs("cuda")
    grid = "studies=speedup algorithms=nbody backends=cuda sizes.nbody=200000 energy=true"
    other, shard = project.measure(
        f"{grid} timing=[external,kernel] sampling.budget_s=0.1 cache=spec", "tuned"
    )
    assert other["energy_j"] == shard["energy_j"]
    assert 10 < shard["energy_j"] / np.median(shard["samples_s"]) < 1500
