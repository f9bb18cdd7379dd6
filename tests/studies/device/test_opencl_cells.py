"""The device study's cells, on whatever OpenCL devices this machine has."""

import numpy as np
import pytest
from support import needs

from kernelsweep.studies.device.catalogue import ARITHMETIC, TESTS
from kernelsweep.studies.device.compute import Recurrence

QUICK = "studies=[device] sampling.budget_s=0.005 device.transfer_bytes=1Mi device.multiply_adds=2^20"


def assert_all_measured(shards, widths):
    assert {shard["algorithm"] for shard in shards} == set(TESTS)
    for shard in shards:
        arithmetic = ARITHMETIC.get(shard["algorithm"])
        if shard["status"] == "skipped" and arithmetic and arithmetic.extension:
            assert arithmetic.extension in shard["reason"]
            continue
        assert (shard["status"], shard["error"]) == ("ok", 0), shard["reason"]
        cases = [series["case"] for series in shard["details"]["series"]]
        if shard["timing"] == "kernel":
            assert cases == [f"{arithmetic.label if arithmetic else 'float'}{width}" for width in widths]
        else:
            assert len(cases) == {"transfer_bandwidth": 8, "launch_latency": 2}[shard["algorithm"]]


@pytest.mark.slow
def test_every_test_is_exact_or_names_the_missing_type(project):
    needs("opencl")
    assert_all_measured(project.measure(f"{QUICK} device.vector_widths=[1,16]"), ["", 16])


@pytest.mark.gpu(alone=True)
def test_every_test_on_the_gpu_alone(project):
    needs("opencl")
    shards = project.measure(f"{QUICK} backends=[cuda] device.vector_widths=[1,16]")
    assert_all_measured(shards, ["", 16])
    assert not any(shard["details"].get("is_cpu") for shard in shards)


@pytest.mark.slow
def test_work_left_out_makes_a_cell_wrong(project, sabotage):
    needs("opencl")
    sabotage("device/bandwidth.cl", "sum += read", "if (turn || get_global_id(0) != 77) sum += read")
    sabotage("device/compute.cl", "int step = 0", "int step = 1")
    sabotage("device/latency.cl", "+= 1", "= 1")
    sabotage("device/transfers.py", "np.copyto, target, source", "np.copyto, target[1:], source[1:]")
    tests = "global_bandwidth,compute_sp,compute_int24,compute_char,transfer_bandwidth,launch_latency"
    shards = project.measure(f"{QUICK} device.vector_widths=[4] device.tests=[{tests}]")
    assert {shard["algorithm"] for shard in shards} == set(tests.split(","))
    assert [(shard["status"], shard["samples_s"]) for shard in shards] == [("wrong", [])] * len(shards)


@pytest.mark.parametrize("test", ARITHMETIC)
def test_the_reference_equals_stepping_in_the_type_itself(test):
    recurrence, dtype = Recurrence.of(ARITHMETIC[test]), np.dtype(ARITHMETIC[test].dtype)
    start = np.arange(1, 127).astype(dtype)
    (x, y), a = start.reshape(2, -1), dtype.type(recurrence.factor)
    for _ in range(2050):  # past the last whole number that half precision can count to
        x = a * x + (y if recurrence.coupled else a)
        y = a * y + (x if recurrence.coupled else a)
    assert np.array_equal(recurrence.after(2050, start), np.concatenate([x, y]))
    assert not np.array_equal(recurrence.after(2049, start), np.concatenate([x, y]))
