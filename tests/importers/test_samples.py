"""Real logs, kept outside the repository in ../shared/samples."""

from pathlib import Path

import pytest

from kernelsweep.core.errors import UserError
from kernelsweep.importers import read_log

SAMPLES = Path(__file__).resolve().parents[3] / "shared" / "samples"

pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="../shared/samples is absent")


def test_every_sample_imports():
    logs = [path for path in SAMPLES.glob("*/*") if path.name != "no-display.txt"]
    assert logs
    for path in logs:
        assert any(row.status == "ok" for row in read_log(path)), path.name


@pytest.mark.parametrize(
    ("name", "rows", "invalid", "devices"),
    [
        ("clpeak/mali-g78ae.txt", 44, 0, 1),
        ("clpeak/Intel_HD_4000.log", 34, 4, 2),
        ("clpeak/Mali-T604.log", 21, 2, 1),
        ("clpeak/NVIDIA_A100-SXM4-40GB.log", 136, 0, 4),
        ("clpeak/M1_Pro.xml", 162, 39, 4),
        ("glmark2/mali-g78ae-2021.02.txt", 67, 0, 1),
        ("glmark2/llvmpipe-2023.01.csv", 8, 0, 1),
        ("profiler/ncu-h200-debug.csv", 8, 0, 1),
        ("profiler/nvprof-v100-debug.txt", 1, 0, 1),
    ],
)
def test_no_figure_is_dropped(name, rows, invalid, devices):
    readings = read_log(SAMPLES / name)
    assert len(readings) == rows
    assert sum(reading.status == "invalid" for reading in readings) == invalid
    assert {reading.device_index for reading in readings} == set(range(devices))


def test_no_display_says_what_to_install():
    with pytest.raises(UserError, match="install xvfb"):
        read_log(SAMPLES / "glmark2" / "no-display.txt")
