import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.runs import RunMaker, samples

from kernelsweep.core.cell import Outcome
from kernelsweep.outputs.folder import write_outputs, write_tables
from kernelsweep.outputs.report.data import pack_samples
from kernelsweep.outputs.report.methods import methods_text
from kernelsweep.outputs.report.page import write_report


def section(page, name):
    return re.search(rf'<section id="study-{name}">(.*?)</section>', page, re.DOTALL)[1]


def test_each_file_stands_under_its_study(tmp_path):
    maker = RunMaker(tmp_path)
    maker.timed("c", 8, samples(1e-3), study="latency")
    results, folder = maker.results(["latency"]), tmp_path / "smoke"
    files = write_tables(results, folder)
    pictures = {"figures/tail.png": "latency", "figures/nbody.png": "speedup", "images/scene.png": "latency"}
    for name in (*pictures, "figures/mine.png"):
        (folder / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (8, 8)).save(folder / name)
    write_report(results, files | pictures, folder / "report.html")
    page = (folder / "report.html").read_text()
    assert all(name in section(page, owner) for name, owner in pictures.items())
    assert "mine.png" not in page


def test_a_run_with_no_ok_cell_has_a_report(tmp_path):
    maker = RunMaker(tmp_path, device="")
    maker.add("cuda", 8, Outcome(status="skipped", reason="no NVIDIA GPU"))
    write_outputs(maker.results(), tmp_path / "smoke")
    page = (tmp_path / "smoke" / "report.html").read_text()
    assert "<td>no NVIDIA GPU</td>" in page
    assert "Nothing was measured successfully" in page


@pytest.mark.slow
def test_the_methods_follow_the_config_and_the_cells(tmp_path, run):
    maker = RunMaker(tmp_path, "Chip 9", "repeats=4 sampling.budget_s=7.5")
    for repeat in range(4):
        maker.timed("c", 8, samples(1e-3), algorithm="fill", repeat=repeat)
    text, other = methods_text(maker.results()), methods_text(run)
    for phrase in (
        "Chip 9 (model 1)",
        "4 separate processes",
        "7.5 s",
        "each configuration, we report",
        "fill on C",
    ):
        assert phrase in text
        assert phrase not in other
    assert "their spread" in text and "1 configuration that gave a wrong result" in other
    assert not re.search("left out 1|CUPTI|Roofs", text)


@given(st.lists(st.floats(1e-10, 1e4), min_size=1))
def test_samples_keep_four_digits(times):
    exponent, least, *above = pack_samples(times)
    assert [(least + steps) * 10.0**exponent for steps in above] == pytest.approx(times, rel=5.01e-4, abs=0)


@pytest.mark.slow
def test_a_cell_adds_little_to_the_page(tmp_path):
    """1,000 cells of 500 samples must leave 2 of the page's 5 MiB for figures."""
    maker, page_bytes = RunMaker(tmp_path), []
    for first in (100, 120):
        for size in range(first, first + 20):
            maker.timed("c", size, samples(1.234e-3, 500, 0.05, seed=size))
        write_tables(maker.results([]), tmp_path / "smoke")
        write_report(maker.results([]), {}, tmp_path / "smoke" / "report.html")
        page_bytes.append((tmp_path / "smoke" / "report.html").stat().st_size)
    assert (page_bytes[1] - page_bytes[0]) / 20 < 3 * 2**20 / 1000


def test_the_methods_name_each_used_device_once_then_the_host_then_software(tmp_path):
    maker, host = RunMaker(tmp_path, "GPU 7"), {"cpu": "Host CPU (model 6, vector set 80a046)"}
    probes = {
        "cuda": ("GPU 7", "GPU 7, 132 multiprocessors, driver 580.1"),
        "egl": ("GPU 7/PCIe/SSE2", "GPU 7/PCIe/SSE2, 3.3.0 NVIDIA 580.1; moderngl 5.13"),
        "opencl": (
            "GPU 7",
            "GPU 7, 132 compute units, CUDA 580.1; cpu-Host CPU, 16 units, PoCL 5.0; pyopencl 2.1",
        ),
    }
    for size, (probe, (device, identity)) in enumerate(probes.items(), 1):
        maker.device, maker.environment = device, host | {probe: identity}
        maker.timed("cuda", size, samples(1e-3))
    assert re.match(
        r"We measured 3 configurations with kernelsweep on GPU 7 \(132 multiprocessors, driver 580.1\)\. "
        r"The host was Host CPU \(model 6\)\. The software was moderngl 5.13, OpenCL \(CUDA 580.1\), "
        r"OpenGL \(3.3.0 NVIDIA 580.1\), pyopencl 2.1 and Python [\d.]+\.\n",
        methods_text(maker.results()),
    )


@pytest.mark.parametrize(
    ("device", "said"),
    [
        ("GPU 7", "The hosts were Xeon (model 143) and Xeon (model 207)."),
        ("Xeon", "on Xeon (model 143 and model 207)."),
    ],
)
def test_the_methods_name_both_of_two_models_with_one_name(tmp_path, device, said):
    maker = RunMaker(tmp_path, device)
    for model in (207, 143):
        maker.environment = {"cpu": f"Xeon (model {model}, vector set 80a046)"}
        maker.timed("c", model, samples(1e-3))
    assert said in methods_text(maker.results())


def test_the_methods_say_what_the_shards_show(tmp_path):
    maker = RunMaker(tmp_path, "Chip 9")
    for algorithm, cache, fast_math in (("saxpy", "cold", True), ("svd", "warm", False)):
        for backend in ("c", "taichi_cpu", "numpy"):
            facts = {"details": {"cache": cache}, "provenance": {"fast_math": fast_math}}
            outcome = Outcome(timer="host", samples_s=[0.4] * 8, in_cache=cache == "warm", **facts)
            maker.add(backend, 8, outcome, algorithm=algorithm)
    maker.add(
        "c",
        8,
        Outcome(timer="cpu_kernel", samples_s=[0.1] * 9, details={"unchecked": ["throttled"]}),
        timing="kernel",
    )
    maker.add("cuda", 8, Outcome(status="skipped", reason="it has no such mode"))
    text = methods_text(maker.results())
    for phrase in (
        "Code for C and Taichi (CPU) was compiled with fast math",
        "operations, except for svd.",
        "The cache was cold for saxpy, and warm for svd.",
        "In 3 configurations, of svd, the data stayed in the cache.",
        "For 1 configuration of the speedup study, times came from the time spent inside the CPU kernel",
        "8 to 9 samples, which added up to at most 3.2 s",
        "geometric mean of those speedups",
        "We skipped 1 configuration (it has no such mode).",
        "would not tell whether the GPU lowered its clock",
    ):
        assert phrase in text
