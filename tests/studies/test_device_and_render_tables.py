"""Both studies' tables, findings and figures, from made-up shards and logs whose right answers are known."""

import runpy

import pandas as pd
import pytest
from importers.logs import VKMARK
from support import ROOT

from kernelsweep.analysis.results import Results
from kernelsweep.core.cell import Cell, Job, Outcome
from kernelsweep.importers import read_log
from kernelsweep.shard import write_shard
from kernelsweep.studies.device import figures as device_figures
from kernelsweep.studies.device import tables as device
from kernelsweep.studies.device.catalogue import MAP, READ, WRITE
from kernelsweep.studies.render import figures as render_figures
from kernelsweep.studies.render import tables as render
from kernelsweep.studies.render.cells import FAMILIES
from kernelsweep.studies.shared.series import Series, bundle

CLPEAK = """Device: =Board $x$
  Driver version  : 3.0
  Global memory bandwidth (GBPS)
    float   : 8.00
    float4  : 10.00
    float16 : inf
  Single-precision compute (GFLOPS)
    float   : 100.00
    float2  : 101.00
  Half-precision compute (GFLOPS)
    half2   : 202.00
  Integer compute (GIOPS)
    int     : 25.00
  Integer char (8bit) compute (GIOPS)
    char4   : 100.00
  Transfer bandwidth (GBPS)
    enqueueWriteBuffer         : 13.00
    enqueueReadBuffer          : 12.00
    enqueueMapBuffer(for read) : 21648.02
    enqueueUnmap(after write)  : 26.00
  Kernel launch latency : 96.00 us
"""


def glmark2_log(scenes, score=500):
    lines = [f"[build] model={index}: FPS: 7 FrameTime: {index + 1}.000 ms" for index in range(scenes)]
    return "\n".join(["GL_RENDERER: llvmpipe", *lines, f"glmark2 Score: {score}"])


class Run:
    def __init__(self, root):
        self.root, self.shards, self.imported = root, [], []

    def add(self, study, algorithm, outcome, **axes):
        self.shards.append(f"shards/{len(self.shards)}.parquet")
        fixed = {"repeat": 0, "runner": "", "device_kind": "", "code": "", "timeout_s": 1, "commit": ""}
        empty = {name: {} for name in ("options", "details", "environment", "sources", "sampling")}
        cell = Cell(study=study, algorithm=algorithm, backend="any", **axes)
        write_shard(self.root, Job(cell=cell, shard=self.shards[-1], device="GPU", **fixed, **empty), outcome)

    def timed(self, study, algorithm, seconds_by_case, **axes):
        """Each sample does 10^9 units of work, so a rate is the inverse of its time."""
        series = [Series(case, [seconds] * 5, 1e9) for case, seconds in seconds_by_case.items()]
        outcome = bundle(series, series[0], artifacts={"first.png": b"picture"})
        outcome.details["is_cpu"] = False
        self.add(study, algorithm, outcome, **axes)

    def import_log(self, name, text):
        (self.root / name).write_text(text)
        self.imported += [{"file": name, **vars(reading)} for reading in read_log(self.root / name)]

    def results(self):
        return Results(
            {"config": {}, "studies": [], "shards": self.shards, "imported": self.imported}, self.root
        )

    def tables(self, analysis, name):
        analysis.write_tables(self.results(), self.root)
        return [pd.read_csv(self.root / "tables" / f"{stem}.csv") for stem in (name, f"{name}_summary")]


@pytest.fixture
def run(tmp_path):
    run = Run(tmp_path)
    run.add("device", "compute_hp", Outcome(status="skipped", reason="no half type"))
    run.add("render", "glmark2", Outcome(status="skipped", reason="not installed"))
    return run


def measure_gpu(run):
    run.timed("device", "global_bandwidth", {"float": 1 / 100, "float8": 1 / 200})
    run.timed("device", "compute_sp", {"float": 1 / 4000, "float2": 1 / 1000})
    run.timed("device", "compute_dp", {"double": 1 / 1000})
    run.timed("device", "transfer_bandwidth", {WRITE: 1 / 10, READ: 1 / 20, MAP: 1 / 9000})
    run.timed("device", "launch_latency", {"dispatch": 4e-6, "roundtrip": 10e-6})
    run.add("device", "compute_int", Outcome(status="wrong", reason="off", samples_s=[1e-9]))


def test_peaks_and_ratios_of_a_local_and_an_imported_device(run):
    measure_gpu(run)
    run.import_log("board.txt", CLPEAK)
    _, summary = run.tables(device, "device")
    local, board = (row.dropna().to_dict() for _, row in summary.iterrows())
    assert local == {
        **{"device": "GPU", "origin": "measured", "bandwidth_gbps": 200, "bandwidth_case": "float8"},
        **{"float_gflops": 4000, "float_case": "float", "ridge_flop_per_byte": 20, "double_over_float": 0.25},
        **{"write_gbps": 10, "read_gbps": 20, "dispatch_us": 4, "roundtrip_us": 10},
    }
    assert (board["device"], board["origin"], board["file"]) == ("'=Board $x$", "imported", "board.txt")
    assert (board["bandwidth_case"], board["ridge_flop_per_byte"], board["dispatch_us"]) == (
        "float4",
        10.1,
        96,
    )
    assert (board["half_over_float"], board["char_over_int"]) == (2, 4)


def test_map_and_unmap_keep_their_rows_and_are_never_a_bandwidth(run):
    measure_gpu(run)
    run.import_log("board.txt", CLPEAK)
    rows, _ = run.tables(device, "device")
    transfers = rows[rows["test"] == "transfer_bandwidth"]
    mappings = transfers[~transfers["usable"]].set_index("value")["note"]
    assert list(mappings.index) == [9000, 21648.02, 26]
    assert list(mappings.str.endswith("moved no data")) == [True, True, False]
    assert mappings.str.startswith("not a bandwidth").all()
    assert list(transfers.loc[transfers["best"], "value"]) == [20, 13]


def test_a_mapping_at_the_speed_of_a_bus_is_not_said_to_move_nothing(run):
    run.import_log("card.txt", CLPEAK.replace("10.00", "3000.00").replace("26.00", "90.00"))
    rows, _ = run.tables(device, "device")
    assert "need not move data" in rows.set_index("value")["note"][90]


def test_devices_of_one_name_stay_apart(run):
    run.import_log("two.txt", CLPEAK + CLPEAK.replace("10.00", "30.00"))
    _, summary = run.tables(device, "device")
    assert list(summary["bandwidth_gbps"]) == [10, 30]


def test_findings_set_the_launch_against_this_chips_kernel_times(run):
    measure_gpu(run)
    run.import_log("board.txt", CLPEAK)
    for size, seconds in enumerate((5e-6, 50e-6, 500e-6), 1):
        run.add("speedup", "saxpy", Outcome(samples_s=[seconds] * 3), size=size, timing="kernel")
    local, board = device.findings(run.results())
    assert "shorter than 100 us, the time to read 20 MB" in local
    assert "3 kernel times on this chip, 2 would be that short, and 1 shorter" in local
    assert "(imported: board.txt)" in board and "this chip" not in board
    assert "as float4, at 10 GB/s, 1.25x" in board and "scalar float is about as fast" in board


def test_the_speed_target_divides_by_the_best_cuda_roof(run):
    measure_gpu(run)
    for case, rate in (("read", 210), ("write", 250), ("fma", 8000)):
        outcome = Outcome(samples_s=[1 / rate] * 3, bytes=1e9, flops=1e9, timer="cupti")
        run.add("roofline", "roof", outcome, case=case, width=32)
    targets = runpy.run_path(ROOT / "benchmarks" / "targets" / "device.py")["targets"]
    assert [ratio for _, ratio, _ in targets(run.results())] == pytest.approx([0.8, 0.5])


def draw_scenes(run, families):
    for family in families:
        frame = {"frame_width": 64, "frame_height": 64}
        run.timed("render", family, {"light": 0.001, "heavy": 0.004}, params=frame)


def test_our_score_needs_every_family_and_is_no_glmark2_score(run):
    draw_scenes(run, FAMILIES[1:])
    assert run.tables(render, "render")[1]["kernelsweep_score"].isna().all()
    draw_scenes(run, FAMILIES[:1])
    (summary,) = run.tables(render, "render")[1].to_dict("records")
    assert (summary["kernelsweep_score"], summary["slowest_ms"]) == (500, 4) and pd.isna(
        summary["glmark2_score"]
    )
    assert "glmark2" not in render.findings(run.results())[0]
    assert (run.root / "images" / "render-loop-first-GPU.png").read_bytes() == b"picture"


@pytest.mark.parametrize(
    ("log", "column"),
    [
        (glmark2_log(33), "glmark2_score"),
        (glmark2_log(0), "glmark2_score"),
        (glmark2_log(5), "partial_glmark2_score"),
        (glmark2_log(40), "partial_glmark2_score"),
        (glmark2_log(33).replace("FPS: 7 FrameTime: 9.000 ms", "Unsupported"), "partial_glmark2_score"),
    ],
    ids=["full", "score alone", "interrupted", "custom", "one unsupported"],
)
def test_only_a_full_run_has_a_glmark2_score(run, log, column):
    run.import_log("log.txt", log)
    _, summary = run.tables(render, "render")
    assert summary.filter(like="score").iloc[0].dropna().to_dict() == {column: 500}
    assert ("does not compare" in render.findings(run.results())[0]) == column.startswith("partial")


def test_imported_scenes_are_ranked_by_frame_time(run):
    run.import_log("log.txt", glmark2_log(5))
    (finding,) = render.findings(run.results())
    assert "[build] model=4 (5 ms), [build] model=3 (4 ms)" in finding and "software renderer" in finding


def test_vkmark_has_its_own_rows_and_score(run):
    run.import_log("both.txt", f"{glmark2_log(5)}\n{VKMARK}")
    rows, summary = run.tables(render, "render")
    assert list(rows.loc[rows["suite"] == "vkmark", "frame_ms"]) == [2.5, 0.5]
    scores = [row.dropna().to_dict() for _, row in summary.filter(like="score").iterrows()]
    assert scores == [{"partial_glmark2_score": 500}, {"partial_vkmark_score": 1200}]
    assert "vkmark printed a score of 1,200 with 2 scenes" in render.findings(run.results())[1]


def test_a_run_with_nothing_measured_has_tables_and_no_figures(run):
    for analysis, name in ((device, "device"), (render, "render")):
        rows, summary = run.tables(analysis, name)
        assert list(rows["status"]) == ["skipped"] and summary.empty and not analysis.findings(run.results())
    assert not any(drawings(run.results()).values())


def drawings(results):
    return {
        "device_widths": device_figures.widths(results),
        "device_transfers": device_figures.transfers(results),
        "render_scenes": render_figures.draw(results, "kernelsweep"),
        "render_glmark2": render_figures.draw(results, "glmark2"),
    }


@pytest.mark.slow
def test_figures_name_imported_devices_and_leave_out_mappings(run):
    measure_gpu(run)
    draw_scenes(run, FAMILIES[:1])
    run.import_log("board.txt", CLPEAK + glmark2_log(2))
    drawn = {name: drawing.figure for name, drawing in drawings(run.results()).items()}
    board = ["GPU", "=Board $x$ (imported: board.txt)"]
    legends = {
        name: [text.get_text().strip() for text in each.legends[0].texts] for name, each in drawn.items()
    }
    assert legends == {
        **{"device_widths": board, "device_transfers": board},
        **{"render_scenes": ["GPU"], "render_glmark2": ["llvmpipe (imported: board.txt)"]},
    }
    assert max(max(line.get_xdata()) for line in drawn["device_transfers"].axes[0].lines) == pytest.approx(20)
