import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import configure, plan_for

from kernelsweep.core.errors import UserError
from kernelsweep.planning.schema import parse_count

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
        ("widths=[16]", "widths: unknown width '16'"),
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


def test_axes_that_do_not_apply_are_dropped(plan):
    cells = [job.cell for job in plan(SMALL + "backends=[numpy,cuda] cores=[1,4096]").jobs]
    assert sorted((cell.backend, cell.timing, cell.cores or 0) for cell in cells) == [
        ("cuda", "external", 0),
        ("cuda", "kernel", 0),
        ("numpy", "external", 1),
        ("numpy", "external", 4096),
    ]


def test_spot_checks_thin_the_grid_unless_the_user_names_the_axis(plan):
    def sizes_in_float64(hydra):
        jobs = plan(SMALL + "backends=[c] sizes.fill=[10,20] " + hydra, "default").jobs
        return [job.cell.size for job in jobs if job.cell.width == 64]

    assert sizes_in_float64("spot_checks.algorithms=[fill]") == [20]
    assert sizes_in_float64("spot_checks.algorithms=[saxpy]") == []
    assert set(sizes_in_float64("widths=[32,64]")) == {10, 20}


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


@pytest.mark.parametrize("sweep", ["smoke", "default", "paper", "reference_cpu", "reference_gpu"])
def test_each_shipped_sweep_plans_without_importing_a_back_end(project, sweep):
    output = project.run("-X", "importtime", *project.command("", "--dry-run", "--quiet", "all", sweep=sweep))
    imported = {line.split("|")[-1].strip() for line in output.splitlines() if line.startswith("import time")}
    assert "to measure" in output and "hydra" in imported
    assert not imported & {"taichi", "cupy", "torch", "pyopencl", "moderngl"}


def test_ordinary_keys_lie_between_the_sweep_and_the_overrides():
    keys = {"Algorithms": ["fill"], "sizes": {"fill": ["2^10"]}, "repeats": 2, "rma": "paper"}
    config = configure("repeats=3", "default", widths=[32, 64], **keys)
    assert (config.algorithms, config.sizes, config.repeats) == (["fill"], {"fill": [1024]}, 3)
    assert config.spot_checks.widths == [] and config.rma == configure("rma=paper", "default").rma
