"""The `figures` section, and figures at a column's width."""

import itertools
import json
import re
from types import SimpleNamespace

import pandas as pd
import pytest
from matplotlib.colors import to_rgba
from matplotlib.text import Text
from PIL import Image
from support import configure
from support.runs import RunMaker, samples, varied_run

from kernelsweep.analysis.cells import records
from kernelsweep.analysis.combined import Combined
from kernelsweep.analysis.figures import style, times
from kernelsweep.analysis.figures.looks import named_looks
from kernelsweep.analysis.figures.ticks import log_axis
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.wording import cache_note, interval_name
from kernelsweep.cli import main
from kernelsweep.core.cell import Outcome
from kernelsweep.core.errors import UserError
from kernelsweep.core.figure_settings import FigureSettings
from kernelsweep.outputs.archive.contents import resolved_sweep
from kernelsweep.outputs.drawing import write_figure
from kernelsweep.outputs.folder import write_tables
from kernelsweep.outputs.listing import all_outputs
from kernelsweep.planning.config import figure_settings
from kernelsweep.planning.plan import recorded_plan
from kernelsweep.planning.registry import all_studies
from kernelsweep.studies.speedup import bar_figures, curve_figures, findings, headline


@pytest.fixture(autouse=True)
def close_figures():
    yield
    style.plt.close("all")


def with_settings(results, *typed):
    config = results.config | {"figures": figure_settings({}, typed)}
    return Results(results.manifest | {"config": config}, results.root)


@pytest.mark.slow
def test_a_key_changes_a_preset_in_any_order():
    for hydra in ("figures=one_column figures.font_size=9", "figures.font_size=9 figures=one_column"):
        settings = configure(hydra).figures
        assert (settings.width_in, settings.font_size, settings.titles) == (3.3, 9, False)
        assert figure_settings({"width_in": 5}, hydra.split()) == settings.model_dump()


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("figures.width_in=0", "figures.width_in"),
        ("figures.widht_in=3", "width_in"),
        ("figures.font=Nonesuch", "figures.font"),
        ("figures.font_size=30", "font_size"),
        ("figures.style=missing.mplstyle", "figures.style: cannot read"),
        ("figures.style={lines.linewidth: wide}", "figures.style.*lines.linewidth"),
        ("figures.style={text.usetex: true}", "figures.style: text.usetex"),
        ("figures=one_colum", "one_column"),
        ("repeats=3", "key repeats"),
    ],
)
def test_a_bad_setting_is_refused_by_name(typed, message):
    with pytest.raises(UserError, match=message):
        figure_settings({}, [typed])


def test_an_unknown_algorithm_is_refused(varied, tmp_path):
    with pytest.raises(UserError, match=r"figures\.algorithms.*saxpy"):
        write_tables(with_settings(varied, "figures.algorithms=[saxpi]"), tmp_path)


def test_the_config_holds_a_styles_content_and_not_its_path(tmp_path):
    (tmp_path / "paper.mplstyle").write_text('# Mine\naxes.facecolor: "#ffeedd"  # warm\n')
    config = configure(f"figures.style={tmp_path}/paper.mplstyle").model_dump()
    assert config["figures"]["style"] == {"axes.facecolor": "#ffeedd"}
    assert str(tmp_path).encode() not in resolved_sweep(config)
    with style.styled(FigureSettings.of(config)):
        assert style.mpl.rcParams["axes.facecolor"] == "#ffeedd"


@pytest.mark.parametrize(
    "draw",
    [
        bar_figures.speedup,
        curve_figures.speed_with_size,
        curve_figures.scaling_with_size,
        curve_figures.times,
    ],
)
@pytest.mark.slow
def test_at_a_columns_width_all_text_is_legible_and_inside(varied, tmp_path, draw):
    results = with_settings(varied, "figures=one_column")
    with style.styled(FigureSettings.of(results.config)):
        drawing = draw(results)
        style.save(drawing, tmp_path, "figure", titled=False)
        box = drawing.figure.get_tightbbox()
    assert re.search(rb"/MediaBox \[ 0 0 237\.6 ", (tmp_path / "figure.pdf").read_bytes())
    assert 0 <= box.x0 < box.x1 <= 3.3
    texts = [text for text in drawing.figure.findobj(Text) if text.get_text()]
    assert {text.get_fontsize() for text in texts} == {7}
    assert not any("taichi_cpu" in text.get_text() for text in texts)
    assert "one-process" in drawing.caption


def test_a_lone_variant_has_one_bar_and_the_mean_is_of_every_algorithm(varied):
    results = with_settings(varied, "figures.algorithms=[fill]", "figures.labels.fill=Set $x$")
    (axes,) = bar_figures.speedup(results).figure.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["Set $x$", "Geom. mean"]
    assert sorted(text.get_text() for text in axes.texts) == ["10", "20", "40"]
    assert "reaches 40%" in findings.findings(results)[0]


@pytest.mark.parametrize("base", [2, 10])
def test_a_log_axis_has_two_ticks_or_more(base):
    _, (axes,) = style.panels(1, size=(1, 0.6))
    log_axis(axes, "y", base)
    for low, high in ((1100, 1300), (3, 7), (0.6, 19), (3e-4, 7e9)):
        axes.set_ylim(low, high)
        assert 2 <= len([tick for tick in axes.get_yticks() if low <= tick <= high]) <= 8


def test_one_lone_process_makes_a_one_process_interval():
    assert interval_name([3, 3]) == "95% interval over 3 processes"
    assert interval_name([1]).startswith("one-process") and interval_name([1, 3]).startswith("one-process")


def test_two_runs_of_one_device_are_not_mixed(varied):
    rows = headline.headlines(Combined({"old": varied, "new": varied}))
    assert dict(zip(rows["device"], rows["headline_pct"], strict=True)) == pytest.approx(
        {"Chip 9 (old)": 40, "Chip 9 (new)": 40}
    )


@pytest.mark.slow
def test_redraw_puts_two_machines_into_the_same_tables_and_figures(tmp_path):
    for name, slower in (("A", 1), ("B", 2)):
        results = varied_run(tmp_path / name, f"Chip {name}", slower)
        (tmp_path / name / "smoke").mkdir()
        (tmp_path / name / "smoke/run.json").write_text(json.dumps(results.manifest))
    runs, out = [str(tmp_path / name / "smoke") for name in "AB"], tmp_path / "both"
    assert main(["redraw", *runs, "--out", runs[0]]) == 2
    assert main(["redraw", *runs, "figures=one_column", "figures.algorithms=[fill]", "--out", str(out)]) == 0
    assert list(pd.read_csv(out / "tables/speedup_headline.csv")["headline_pct"]) == pytest.approx([40, 20])
    assert re.search("on Chip A.*on Chip B", (out / "figures/speedup_devices.txt").read_text())
    with Image.open(out / "figures/speedup_devices.png") as image:
        assert image.width / image.info["dpi"][0] == pytest.approx(3.3, abs=0.01)
    assert (out / "report.html").read_text().count("We measured 8") == 4  # each run's, as text and LaTeX


def implementations(folder, axes=({},), names=("first", "_second", "third", "fourth"), hydra=""):
    maker = RunMaker(folder, "Chip", f"subjects=[numpy] baselines=[numpy/first] {hydra}")
    for place, name in enumerate(names, 1):
        for params in axes:
            seconds = samples(place * params.get("k", 1) * 1e-3, spread=0)
            details = {"cache": "warm", "error_ulp": 10 * place - 10}
            maker.add(
                "numpy",
                8,
                Outcome(timer="host", samples_s=seconds, details=details),
                variant=name,
                params=params,
            )
    return maker.results()


def test_four_implementations_at_one_size_are_four_bars(tmp_path):
    results = implementations(tmp_path)
    (seconds,), (speeds,) = (draw(results).figure.axes for draw in (curve_figures.times, bar_figures.speedup))
    assert [text.get_text() for text in seconds.texts] == ["1 ms", "2 ms", "3 ms", "4 ms"]
    assert sorted(text.get_text() for text in speeds.texts) == ["25", "33", "50"]
    assert [len({bar.get_facecolor() for bar in axes.patches}) for axes in (seconds, speeds)] == [4, 3]


def test_a_named_variant_has_one_colour_in_every_figure_of_a_run(tmp_path):
    results = implementations(tmp_path)
    outputs = all_outputs([all_studies()["speedup"]], recorded_plan(results.manifest, results.shards))
    manifest = next(output.manifest for output in outputs if output.is_figure)
    without_one = [shard["shard"] for shard in results.shards if shard["variant"] != "_second"]

    def colours(draw, part):
        (axes,) = draw(part).figure.axes
        return {bar.get_facecolor() for bar in axes.patches}

    whole, part = results.part(manifest), results.part(manifest | {"shards": without_one})
    seconds = colours(curve_figures.times, whole)
    only_baseline = seconds - colours(bar_figures.speedup, whole)
    only_second = seconds - colours(curve_figures.times, part)
    named = named_looks(whole.variants)
    assert only_baseline == {to_rgba(named["first"]["color"])}
    assert only_second == {to_rgba(named["_second"]["color"])}


@pytest.mark.parametrize(
    ("x", "label", "titles"),
    [("", "k", ["saxpy layout=a", "saxpy layout=b"]), ("layout", "layout", ["saxpy k=2", "saxpy k=16"])],
)
def test_time_has_any_axis_along_x_and_each_variant_its_look(tmp_path, x, label, titles):
    grid = [{"k": k, "layout": layout} for k in (2, 16) for layout in "ab"]
    results = implementations(tmp_path, grid, hydra=x and f"figures.x={x}")
    figure = curve_figures.times(results).figure
    assert [(axes.get_title(), axes.get_xlabel()) for axes in figure.axes] == [
        (title, label) for title in titles
    ]
    assert len({(line.get_color(), line.get_marker()) for line in figure.axes[0].lines}) == 4
    assert len(figure.legends[0].texts) == 4


@pytest.mark.slow
def test_an_unknown_axis_is_refused_and_a_caption_names_the_cache(tmp_path):
    with pytest.raises(UserError, match=r"figures\.x.*size"):
        write_tables(implementations(tmp_path / "a", hydra="figures.x=sise"), tmp_path)
    write_figure(implementations(tmp_path / "b"), tmp_path, "time", f"{curve_figures.__name__}:times", {})
    assert "The cache was warm." in (tmp_path / "figures/time.txt").read_text()


def test_a_legend_names_the_timers_where_one_axis_shows_two(tmp_path):
    maker = RunMaker(tmp_path, "Chip")
    for size in (8, 16):
        for backend, timing in (
            ("c", "kernel"),
            ("taichi_cpu", "kernel"),
            ("c", "external"),
            ("numba", "external"),
        ):
            maker.add(backend, size, Outcome(timer="host", samples_s=samples(1e-3)), timing=timing)
    (legend,) = curve_figures.speed_with_size(maker.results()).figure.legends
    names = {text.get_text().partition(" timer")[0] for text in legend.texts}
    assert names == {"Numba, external", "Taichi (CPU), kernel"}


def test_an_algorithm_whose_problems_differ_in_their_cache_is_named_once():
    states = (("matmul", "cold"), ("matmul", "warm"), ("saxpy", "cold"))
    cells = [SimpleNamespace(algorithm=algorithm, cache=cache) for algorithm, cache in states]
    assert cache_note(cells) == "The cache was cold for saxpy, and cold or warm for matmul."


def test_a_caption_gives_the_cache_of_what_is_drawn_alone(tmp_path):
    maker = RunMaker(tmp_path, "Chip")
    for algorithm, cache, sizes in (("saxpy", "cold", (8, 16)), ("nbody", "warm", (8,))):
        for size, backend in itertools.product(sizes, ("c", "taichi_cpu")):
            outcome = Outcome(timer="host", samples_s=samples(1e-3), details={"cache": cache})
            maker.add(backend, size, outcome, algorithm=algorithm)
    write_figure(maker.results(), tmp_path, "size", f"{curve_figures.__name__}:speed_with_size", {})
    assert (tmp_path / "figures/size.txt").read_text().strip().endswith("The cache was cold.")


@pytest.mark.parametrize("name", ["size", "cores", "case", "dtype", "width", "variant"])
def test_an_axis_may_have_any_name_and_be_true_or_false(tmp_path, name):
    maker = RunMaker(tmp_path, "Chip")
    for value, in_place in itertools.product((10, 40), (True, False)):
        maker.timed("c", 1, samples(1e-3), params={name: value, "in_place": in_place})
        maker.timed("c", value + in_place, samples(1e-3), algorithm="fill")
    panels = curve_figures.times(maker.results()).figure.axes[1:]
    assert [len(axes.lines[0].get_xdata()) for axes in panels] == [2, 2]
    if panels[0].get_xlabel() == "in_place":
        assert [label.get_text() for label in panels[0].get_xticklabels()] == ["True", "False"]
        assert [axes.get_title() for axes in panels] == [f"saxpy {name}=10", f"saxpy {name}=40"]


def test_long_shapes_along_x_leave_the_panels_their_height(tmp_path):
    maker = RunMaker(tmp_path, "Chip")
    for algorithm, side in itertools.product("abcde", (2049, 3072, 4096)):
        maker.timed("c", 1, samples(1e-3), algorithm=algorithm, params={"shape": [16, side, side, side]})
    with style.styled(FigureSettings()):
        figure = curve_figures.times(maker.results()).figure
        figure.draw_without_rendering()
    assert min(axes.bbox.height for axes in figure.axes) > 0.7 * figure.dpi


def test_a_very_wide_interval_does_not_flatten_the_curves(tmp_path):
    maker = RunMaker(tmp_path, "Chip")
    for size, repeat in itertools.product((1, 2), (0, 1)):
        maker.timed("c", size, samples(size * 1e-3 * (1 + repeat)), repeat=repeat)
    low, high = curve_figures.times(maker.results()).figure.axes[0].get_ylim()
    assert 1e-4 < low < 1.5e-3 and 3e-3 < high < 3e-2


def test_a_spec_without_a_cost_model_scales_in_calls(tmp_path):
    maker = RunMaker(tmp_path, "Chip")
    for size in (8, 64):
        maker.add("numpy", size, Outcome(timer="host", samples_s=samples(size)))
    assert curve_figures.scaling_with_size(maker.results()).figure.axes[0].get_ylabel() == "calls/s"


def test_a_plot_of_error_against_time_leaves_the_users_settings(tmp_path):
    cells, before = records(implementations(tmp_path).cells), dict(style.mpl.rcParams)
    (axes,) = times.plot(cells, "error").axes
    points = [tuple(line.get_xydata()[0]) for line in axes.lines]
    assert points == [(1e-3, 0.1), (2e-3, 10), (3e-3, 20), (4e-3, 30)]
    assert dict(style.mpl.rcParams) == before
    with pytest.raises(UserError, match="size"):
        times.plot(cells, "sise")
