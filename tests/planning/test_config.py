import shutil

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, configure, needs, plan_for

from kernelsweep.core.errors import UserError
from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine import cpus
from kernelsweep.machine.facts import Machine
from kernelsweep.planning.algorithms import find_algorithms
from kernelsweep.planning.config import load_config, parse_overrides
from kernelsweep.planning.registry import all_probes
from kernelsweep.planning.schema import parse_count
from kernelsweep.planning.typed import as_typed, read_value

SMALL = "studies=[speedup] backends=[c,numpy] algorithms=[fill] "


@pytest.fixture
def plan(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    return lambda hydra, sweep="smoke": plan_for(hydra, sweep, project.folder)


def shards(plan):
    return [job.shard for job in plan.jobs]


@pytest.mark.parametrize(
    ("hydra", "message"),
    [
        ("algoritms=[fill]", "did you mean 'algorithms'"),
        ("algorithms=[saxpi]", "did you mean 'saxpy'"),
        ("sizes.nbdy=[8]", "did you mean 'nbody'"),
        ("backends=[taichi-cpu]", "did you mean 'taichi_cpu'"),
        ("studies=[rooflines]", "did you mean 'roofline'"),
        ("sampling.budget=1", "did you mean 'budget_s'"),
        ("cases.saxpy=[nest3]", "unknown case 'nest3'"),
        ("sweep=smok", "did you mean 'smoke'"),
        ("algorithms=[fill] widths=[16]", r"widths: unknown width '16'; \(valid: 32, 64"),
        ("backends=[fortran]", r"'fortran'; \(valid"),
        ("run=", "run: it is empty"),
        ("sizes.fill=[1,024]", "sizes.fill: '024' starts with 0"),
        ("sizes.fill=[1,000,000]", "a comma starts the next value"),
        ("sizes.fill=[0100]", "'0100' starts with 0"),
        ("sizes.fill=['08Ki']", "starts with 0"),
        ("sizes.fill=[1.000]", "'1.000' is ambiguous"),
        ("sizes.fill=[1:30]", "'1:30' is not a whole number"),
        ("sampling.min_samples=010", "sampling.min_samples: '010' starts with 0"),
        ("sizes.fill=[-4]", "at least 1"),
        ("sizes.fill=[1.5]", "not a whole number"),
        ("sizes.nbody=[1]", "below the smallest size, 2"),
        ("cores=[0]", "cores: 0 is out of range"),
        ("run=../elsewhere", "plain folder name"),
        ("run=shards", "kept for kernelsweep"),
        ("studies=[]", "the grid is empty"),
        ("studies=[speedup] backends=[numpy] timing=[kernel]", "the grid is empty"),
        (SMALL + "repeats=1e6", "over 100,000 cells"),
        ("algorithms=[fill", "cannot read the override"),
        ("imports=[nowhere.log]", "nowhere.log"),
    ],
)
@pytest.mark.slow
def test_bad_config_names_its_cause(plan, hydra, message):
    with pytest.raises(UserError, match=message):
        plan(hydra)


def test_spelling_case_order_and_duplicates_change_nothing(plan):
    plain = plan(SMALL + "sizes.fill=[1000000,1048576]")
    odd = plan(
        "Studies=SPEEDUP backends=[NumPy, C, c] ++algorithms=Fill SIZES.Fill=[1Mi, 2^20, 1e6, 1M]", "Smoke"
    )
    assert shards(odd) == shards(plain) and odd.config == plain.config


@given(st.integers(0, 40), st.integers(1, 999))
def test_every_form_of_a_size_means_the_same(power, mantissa):
    assert parse_count(f"2^{power}") == parse_count(str(2**power)) == 2**power
    assert parse_count(f"{mantissa}Ki") == 1024 * mantissa
    assert parse_count(f"{mantissa}e3") == parse_count(mantissa * 1000.0) == 1000 * mantissa


def test_yaml_saved_on_windows(plan, project):
    before = shards(plan(SMALL))
    for path in (project.folder / "config").rglob("*.yaml"):
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert shards(plan(SMALL)) == before
    for path in (project.folder / "config").rglob("*.yaml"):
        path.write_bytes(path.read_text("utf-8-sig").encode("utf-16"))
    assert shards(plan(SMALL)) == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"sampling:\n\tbudget_s: 1\n", "mine.yaml, line 2, column 1: found a tab"),
        (b"repeats: 2\r\nsearch:\tall\r\n", "mine.yaml, line 2, column 8: found a tab"),
        ("run: a\nsearch: all\t# x\n".encode("utf-16"), "mine.yaml, line 2, column 12: found a tab"),
        (b"repeats: 2\nrepeats: 3\n", "line 2, column 1: found the key 'repeats' twice"),
        (b"cores: [1\nrepeats: 3\n", "line 2, .* from line 1"),
        (b"cores: &a [*a]\n", "line 1, .* alias"),
        ("# r\u00e9sum\u00e9\n".encode("cp1252"), "mine.yaml is no text in UTF-8.* at byte 3"),
        ("run:\u00a0a\nrepeats: 2\n".encode(), "line 2, .* no-break space"),
        (b"repeats=2\n", "mine.yaml holds no keys"),
    ],
)
def test_a_bad_file_is_named_with_its_line_and_cause(tmp_path, content, message):
    shutil.copytree(ROOT / "config", tmp_path / "config")
    (tmp_path / "config/sweep/mine.yaml").write_bytes(content)
    with pytest.raises(UserError, match=message):
        configure(sweep="mine", home=tmp_path)


def test_a_commands_words_may_hold_spaces_or_be_cut_by_the_shell():
    words = [
        "run=my run",
        "algorithms=[fill,",
        "saxpy]",
        "toolchains.a.flags=-O2 -DN=1",
        "repeats=2 search=all",
    ]
    config = load_config(parse_overrides(words), working_copy=ROOT)
    assert (config.run, config.algorithms, config.repeats, config.search) == (
        "my run",
        ["fill", "saxpy"],
        2,
        "all",
    )
    assert config.toolchains["a"].flags == ["-O2", "-DN=1"]
    with pytest.raises(UserError, match="the form is KEY=VALUE"):
        parse_overrides(["smoke"])


def test_a_selection_keeps_its_cells_repeats_and_searches(plan):
    whole = plan("studies=speedup algorithms=[fill,gemm] backends=[taichi_cpu,numpy] search=all repeats=2")
    chosen = whole.select(["gemm", "taichi_cpu/tuned", "external"])
    assert [(job.cell.algorithm, job.repeat) for job in chosen.jobs] == [("gemm", 0), ("gemm", 1)]
    assert [job.shard for job in chosen.searches] == [job.search for job in chosen.jobs[:1] if not job.skip]


@pytest.mark.slow
def test_an_algorithm_that_lacks_the_width_is_left_out_with_a_line(plan, project, capsys):
    with (project.folder / "kernels/fill/spec.py").open("a") as spec:
        spec.write("\nDTYPES = ['float32']\n")
    jobs = plan("studies=[speedup,roofline] algorithms=[fill,saxpy] backends=numpy widths=64").jobs
    assert "fill" not in {job.cell.algorithm for job in jobs}
    assert capsys.readouterr().err.count("fill is left out: it has float32") == 1


def test_a_named_algorithm_with_no_variant_for_the_back_ends_is_left_out_with_a_line(plan, capsys):
    plan("studies=speedup algorithms=[fill,pathtrace] backends=numpy")
    said = capsys.readouterr().err
    assert "pathtrace is left out: none of its variants" in said and "fill is left out" not in said


def test_axes_that_do_not_apply_are_dropped(plan):
    cells = [job.cell for job in plan(SMALL + "backends=[numpy,cuda] cores=[1,4096]").jobs]
    assert sorted({(cell.backend, cell.timing, cell.cores or 0) for cell in cells}) == [
        ("cuda", "external", 0),
        ("cuda", "kernel", 0),
        ("numpy", "external", 1),
        ("numpy", "external", 4096),
    ]


@pytest.mark.slow
def test_spot_checks_thin_the_grid_unless_the_user_names_the_axis(plan):
    def sizes_in_float64(hydra):
        jobs = plan(SMALL + "backends=[c] sizes.fill=[10,20] " + hydra, "default").jobs
        return [job.cell.size for job in jobs if job.cell.width == 64 and job.cell.variant == "tuned"]

    assert sizes_in_float64("spot_checks.algorithms=[fill]") == [20]
    assert sizes_in_float64("spot_checks.algorithms=[saxpy]") == []
    assert set(sizes_in_float64("widths=[32,64]")) == {10, 20}
    five = "spot_checks.algorithms=[fill] sizes.fill=[1,2,3,4,5] spot_checks.size_count="
    assert [sizes_in_float64(five + count) for count in "239"] == [[1, 5], [1, 3, 5], [1, 2, 3, 4, 5]]
    placed = five + "2 spot_checks.width_sizes.fill="
    assert [sizes_in_float64(placed + sizes) for sizes in ("[4,2]", "[3,7]", "7")] == [[2, 4], [3], [1, 5]]


def test_the_published_gpu_grid_has_five_sizes_and_two_of_them_in_float64():
    config = configure(sweep="reference_gpu")
    for name, algorithm in find_algorithms(ROOT / "kernels").items():
        if not algorithm.spec.has_size:
            assert len(config.axes[name]["shape"]) >= 5, name
            continue
        sizes, paper = config.sizes[name], algorithm.spec.sizes["paper"]
        assert (len(sizes), sizes[0], sizes[-1]) == (5, min(paper), max(paper)), name
        assert sum(size.bit_count() > 1 for size in sizes) >= 2, name
        assert len(set(config.spot_checks.width_sizes[name]) & set(sizes)) == 2, name


@pytest.mark.slow
def test_numpy_meets_its_rivals_under_the_external_timer(plan):
    jobs = plan("studies=[speedup] algorithms=[fill] backends=[c,numpy] sizes.fill=[10,20]", "default").jobs
    external = {(job.cell.backend, job.cell.size) for job in jobs if job.cell.timing == "external"}
    assert external == {("c", 20), ("numpy", 20)}


def test_an_override_may_nest_lists(plan):
    jobs = plan("rma.rings=[{op_types: [get], bytes_in_exp_max: 10}] studies=rma rma.transports=shm").jobs
    assert [job.cell.size for job in jobs if job.cell.case == "get"] == [1024]


def test_repeats_take_turns_between_the_sides_of_a_ratio(plan):
    jobs = plan(SMALL + "backends=[taichi_cpu] timing=[kernel] repeats=2").jobs
    assert [(job.cell.variant, job.repeat) for job in jobs] == [
        ("plain", 0),
        ("tuned", 0),
        ("plain", 1),
        ("tuned", 1),
    ]


def test_filters_leave_cells_out_and_choose_those_that_repeat(plan, capsys):
    exclude = "exclude=[{algorithms:[fill],timing:[external]},{algorithms:[gem]},{dtypes:[float64]}]"
    grid = "studies=speedup algorithms=[fill,saxpy] backends=[c] widths=[32,64] repeats=2"
    jobs = plan(f"{grid} {exclude} repeat_only=[{{timing:[kernel]}}]").jobs
    assert {job.cell.dtype for job in jobs} == {"float32"}
    assert {(job.cell.algorithm, job.cell.timing, job.repeat) for job in jobs} == {
        *((name, "kernel", repeat) for name in ("fill", "saxpy") for repeat in (0, 1)),
        ("saxpy", "external", 0),
    }
    assert "config key exclude: unknown algorithm 'gem'" in capsys.readouterr().err


@pytest.mark.parametrize("sweep", ["smoke", "default", "paper", "reference_cpu", "reference_gpu"])
@pytest.mark.slow
def test_each_shipped_sweep_plans_without_importing_a_back_end(project, sweep):
    # Snakemake's graph of all of `paper` takes a minute, and its rules are those of one small algorithm's.
    hydra = "algorithms=[mpm2d] studies=[speedup,aot,divergence,device,render]" * (sweep == "paper")
    output = project.run("-X", "importtime", *project.command(hydra, "-n", "--quiet", "all", sweep=sweep))
    imported = {line.split("|")[-1].strip() for line in output.splitlines() if line.startswith("import time")}
    assert "to measure" in output and "hydra" in imported
    assert not imported & {"taichi", "cupy", "torch", "pyopencl", "moderngl"}


@pytest.mark.slow
def test_the_whole_paper_grid_is_within_the_limit():
    plan = plan_for(sweep="paper")
    assert {job.cell.study for job in plan.jobs} == set(plan.studies)


def test_ordinary_keys_lie_between_the_sweep_and_the_overrides():
    keys = {"Algorithms": ["fill"], "sizes": {"fill": ["2^10"]}, "repeats": 2, "rma": "paper"}
    config = configure("repeats=3", "default", widths=[32, 64], **keys)
    assert (config.algorithms, config.sizes, config.repeats) == (["fill"], {"fill": [1024]}, 3)
    assert config.spot_checks.widths == [] and config.rma == configure("rma=paper", "default").rma


NAMES = ["1.10", "010", "no", "True", "null", "2026-12-25", "1e3", "0x10", "1_0"]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_the_text_that_was_typed(name, tmp_path):
    assert read_value("run", name) == name and read_value("cases.x", f"[{name}]") == [name]
    (file := tmp_path / "own.yaml").write_text(f"run: {name}  # mine\nrepeats: 2\n")
    assert as_typed(yaml.safe_load(file.read_text()), [file], []) == {"run": name, "repeats": 2}
    assert as_typed({"run": 1.0}, [file], [f"run={name}"]) == {"run": name}


def test_a_sweeps_file_keeps_names_and_still_gives_numbers(project):
    text = "run: 1e3\nsampling: {max_samples: 1e3}\nenergy: no\ntimeout_s: 1.50\n"
    text += "sizes: {fill: [0x10, 1_000]}\nfigures: {labels: {010: 1.10}}"
    project.write({"config/sweep/2.0.yaml": text})
    config = configure("sweep=2.0", home=project.folder)
    assert (config.run, config.energy, config.timeout_s) == ("1e3", False, 1.5)
    assert config.sampling.max_samples == 1000
    assert config.sizes == {"fill": [16, 1000]} and config.figures.labels == {"010": "1.10"}
    assert configure("run=2026-12-25").run == "2026-12-25"
    project.write({"config/sweep/2.0.yaml": "sizes: {fill: [1,024]}"})
    with pytest.raises(UserError, match=r"2.0.yaml: config key sizes.fill: '024'"):
        configure("sweep=2.0", home=project.folder)


def test_a_pattern_that_yaml_would_take_for_an_alias_gets_the_remedy():
    with pytest.raises(UserError, match="needs quotes"):
        parse_overrides(["pack=[*.key]"])
    assert parse_overrides(['pack=["*.key",./*.pem]']) == {"pack": ["*.key", "./*.pem"]}


@pytest.mark.parametrize("key", ["sampling", "sampling.budget_s", "energy"])
def test_a_key_that_was_left_without_its_value_is_named(key):
    with pytest.raises(UserError, match=f"config key {key}: it has no value"):
        configure(f"{key}=")


@pytest.mark.slow
def test_snakemakes_own_guess_at_a_name_is_undone(project):
    command = project.command(SMALL, "--dry-run", target="results/1.10/tables/cells.csv")
    assert "cells to measure" in project.run(*command, "run=1.10")


@pytest.mark.parametrize(
    ("is_software", "skipped"), [(True, {(8192, "plain"), (8192, "tuned")}), (False, set())]
)
def test_work_too_large_for_a_cpu_is_kept_off_software_vulkan(is_software, skipped):
    needs("taichi")
    device = Fact("Card", "Card", {"software": is_software})
    on = Machine({**all_probes(), "vulkan": Probe("Vulkan", lambda: device, "")}, cache=None)
    # The limit admits the larger product by its FLOPs alone, on any number of cores.
    limit = 1100 / len(cpus.ALLOWED)
    grid = f"studies=[speedup] algorithms=[gemm] sizes.gemm=[64,8192] cpu_gflop_per_core={limit}"
    jobs = plan_for(f"{grid} backends=[taichi_vulkan]", on=on).jobs
    assert {(job.cell.size, job.cell.variant) for job in jobs if "GFLOP" in job.skip} == skipped


def test_the_noted_composition_follows_every_edit_and_the_environment(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    assert configure(home=project.folder).model_dump() == configure(home=project.folder).model_dump()
    project.edit("config/config.yaml", "timeout_s: 300", "timeout_s: 301")
    assert configure(home=project.folder).timeout_s == 301
    project.edit("config/sweep/smoke.yaml", "override /rma: smoke", "override /rma: ${oc.env:PRESET}")
    for preset in ("smoke", "paper"):
        monkeypatch.setenv("PRESET", preset)
        assert configure(home=project.folder).rma == configure(sweep=preset).rma
