"""Which devices get cells, on made-up machines."""

import pytest
from support import ROOT, configure

from kernelsweep.core.errors import UserError
from kernelsweep.core.probe import Fact
from kernelsweep.planning.grid import Grid
from kernelsweep.studies.device import cells as device
from kernelsweep.studies.device.probes import POCL, distinct
from kernelsweep.studies.render import cells as render


def opencl(model, platform, driver="1.0"):
    return {
        "model": model,
        "platform": platform,
        "driver": driver,
        "is_cpu": platform == POCL,
        "extensions": [],
    }


CPU, GPU = opencl("Xeon", POCL, "3.0"), opencl("H100", "NVIDIA CUDA")


def requests(study, hydra, devices=(), renderers=()):
    machine = {
        "cpu": Fact(details={"cores": 2}),
        "opencl": Fact(details={"devices": distinct(list(devices))}),
        "egl": Fact(details={"renderers": renderers}),
        "glmark2": Fact("llvmpipe (software)"),
    }
    config = configure(hydra)
    return [(each.device_name, each.skip) for each in study.expand(Grid(config, machine, ROOT / "kernels"))]


def test_a_device_counts_once_for_each_driver():
    newer = opencl("cpu-skylake-Xeon", POCL, "10.0")
    assert distinct([GPU, newer, GPU, CPU]) == {"H100": GPU, "cpu-skylake-Xeon": newer}
    assert list(distinct([GPU, opencl("H100", "rusticl")])) == ["H100 (NVIDIA CUDA)", "H100 (rusticl)"]


@pytest.mark.slow
def test_the_cpu_is_left_out_when_no_back_end_runs_on_it():
    one = "device.tests=[compute_sp] render.tests=[loop] backends="
    assert requests(device, one + "[c]", [CPU, GPU]) == [("H100", ""), ("Xeon", "")]
    assert requests(device, one + "[cuda,torch]", [CPU, GPU]) == [("H100", "")]
    assert requests(render, one + "[cuda]", renderers=["H100", "llvmpipe (software)"]) == [("H100", "")]


@pytest.mark.slow
def test_what_cannot_run_keeps_a_row():
    assert "backends" in requests(device, "backends=[cuda]", [CPU])[0][1]
    assert "backends" in requests(render, "backends=[cuda] render.tests=[glmark2]")[0][1]
    assert "cl_khr_fp64" in requests(device, "device.tests=[compute_dp]", [GPU])[0][1]
    assert len(requests(device, "")) == 10


@pytest.mark.parametrize(
    "override",
    ["device.vector_widths=[3]", "device.vector_widths=[]", "device.tests=[sp]", "render.frame_width=1366"],
)
def test_a_bad_setting_is_refused_by_name(override):
    with pytest.raises(UserError, match=override.partition("=")[0]):
        configure(override)


@pytest.mark.parametrize("preset", ["smoke", "default", "paper", "reference_cpu", "reference_gpu"])
@pytest.mark.slow
def test_every_preset_has_all_tests(preset):
    assert len(requests(device, f"device={preset}")) == 10
    assert len(requests(render, f"render={preset}")) == 8
