"""No command destroys measurements or an archive unless it is told to destroy those."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from support import BRIEF, CELLS_TABLE
from support.runs import RunMaker, samples

import kernelsweep
from kernelsweep.cli import main
from kernelsweep.commands import prune
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import files_under
from kernelsweep.outputs import shard_claims
from kernelsweep.outputs.archive.pack import pack
from kernelsweep.outputs.earlier_runs import keep_replaced_archive, keep_replaced_grid
from kernelsweep.planning.plan import recorded_plan


def sweep(sizes, *, name="default", edit=0, device="Chip 9", finish=True, **keys):
    """What a sweep does to results/, with made-up times."""
    maker = RunMaker(Path("results"), device)
    maker.config |= {"run": name, "sizes": {"saxpy": sizes}, **keys}
    maker.environment["edit"] = str(edit)
    for size in sizes:
        maker.timed("c", size, samples(1e-3))
    results = maker.results()
    jobs = recorded_plan(results.manifest, results.shards).by_shard
    shard_claims.claim(jobs)
    keep_replaced_grid(results.config, jobs)
    folder = Path("results", name)
    folder.mkdir(exist_ok=True)
    if finish:
        (folder / "run.json").write_text(json.dumps(results.manifest))
    return results


def stored():
    return len(list(Path("results/shards").rglob("*.parquet")))


def sizes_of(run):
    return sorted(kernelsweep.load(run).cells["size"])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / "a").mkdir()
    monkeypatch.chdir(tmp_path / "a")
    monkeypatch.setattr(prune, "lock_folder", lambda: None)  # it is held until the process ends


@pytest.mark.slow
def test_a_replaced_grid_stays_until_it_is_named(capsys):
    sweep([1, 2])
    sweep([2, 3])
    assert "kept as results/default.1" in capsys.readouterr().err
    assert main(["prune", "--delete"]) == 0
    assert sizes_of("results/default.1") == [1, 2]
    assert main(["prune", "default.1"]) == 0 and stored() == 3
    assert main(["prune", "default", "--delete"]) == 2
    assert main(["prune", "results/default.1/", "--delete"]) == 0
    assert sizes_of("results/default") == [2, 3] and stored() == 2
    assert not Path("results/default.1").exists()


@pytest.mark.slow
def test_grids_in_turn_are_kept_once_each():
    for sizes in ([1], [2], [1], [2], [1]):
        sweep(sizes)
    assert sorted(path.name for path in Path("results").glob("default*")) == [
        "default",
        "default.1",
        "default.2",
    ]


@pytest.mark.slow
def test_more_cells_or_an_edit_replace_nothing():
    sweep([1])
    sweep([1, 2])
    sweep([1, 2], edit=1)
    assert not Path("results/default.1").exists()
    assert main(["prune", "--delete"]) == 0 and stored() == 2


@pytest.mark.parametrize("change", [{"device": "Chip 10"}, {"edit": 1, "search": "other"}])
@pytest.mark.slow
def test_the_same_sizes_on_another_machine_or_under_other_settings_are_another_grid(change):
    sweep([1])
    sweep([1], **change)
    assert main(["prune", "--delete"]) == 0 and stored() == 2


def test_a_grid_that_never_finished_is_kept_too():
    sweep([1], finish=False)
    sweep([2])
    assert main(["prune", "--delete"]) == 0 and stored() == 2


def test_a_saved_result_with_its_own_shards_moves_aside():
    maker = RunMaker(Path("results/default"))
    maker.timed("c", 7, samples(1e-3))
    Path("results/default/run.json").write_text(json.dumps(maker.results().manifest))
    sweep([1])
    assert (sizes_of("results/default.1"), sizes_of("results/default")) == ([7], [1])


@pytest.mark.parametrize("place", ["results/old/2025/first", "paper/first"])
@pytest.mark.slow
def test_a_moved_run_keeps_its_shards(place):
    sweep([1])
    Path(place).parent.mkdir(parents=True)
    shutil.move("results/default", place)
    sweep([2])
    assert main(["prune", "--delete"]) == 0 and stored() == 2
    if place.startswith("results"):
        assert sizes_of(place) == [1]


def test_shared_shards_go_only_once_every_working_copy_has_pruned_them(tmp_path, monkeypatch):
    sweep([1, 2])
    (tmp_path / "b/results").mkdir(parents=True)
    (tmp_path / "b/results/shards").symlink_to(tmp_path / "a/results/shards")
    monkeypatch.chdir(tmp_path / "b")
    sweep([2, 3])
    for copy, is_removed, left in (("a", False, 3), ("b", False, 3), ("a", True, 2), ("b", True, 0)):
        monkeypatch.chdir(tmp_path / copy)
        if is_removed:
            shutil.rmtree("results/default")
        assert main(["prune", "--delete"]) == 0
        assert stored() == left


def test_shards_that_no_working_copy_claims_go_only_when_asked_for(tmp_path, capsys):
    (tmp_path / "a/results/shards").mkdir(parents=True)
    (tmp_path / "b/results").mkdir(parents=True)
    (tmp_path / "b/results/shards").symlink_to(tmp_path / "a/results/shards")
    with chdir(tmp_path / "b"):
        sweep([1])
        shutil.rmtree("results/shards/.claims")  # release 0.1 wrote none
    sweep([2])
    sweep([2], edit=1)
    assert main(["prune", "--delete"]) == 0 and stored() == 2
    assert sizes_of(tmp_path / "b/results/default") == [1] and "--unclaimed" in capsys.readouterr().err
    assert main(["prune", "--delete", "--unclaimed"]) == 0 and stored() == 1


@pytest.mark.slow
def test_an_archive_of_other_measurements_moves_beside_its_grid():
    def archive(results):
        target = Path("results/default.tar.gz")
        keep_replaced_archive(target, results.manifest["shards"])
        pack(
            results, {f"results/{name}": Path("results", name) for name in results.manifest["shards"]}, target
        )
        return target.read_bytes()

    first = sweep([1])
    assert archive(first) == archive(first)
    content = archive(first)
    sweep([2])
    archive(sweep([3]))
    assert {path.name for path in Path("results").glob("*.gz")} == {"default.tar.gz", "default.1.tar.gz"}
    assert Path("results/default.1.tar.gz").read_bytes() == content


@pytest.mark.slow
def test_redraw_replaces_no_other_run(capsys):
    sweep([1, 2], name="one")
    sweep([1], name="two")
    before = Path("results/two/run.json").read_bytes()
    assert main(["redraw", "results/one", "--out", "results/two"]) == 2
    assert "holds another run" in capsys.readouterr().err
    assert Path("results/two/run.json").read_bytes() == before


@pytest.mark.slow
def test_measuring_afresh_leaves_another_runs_shards_alone(project):
    grid = f"studies=[speedup] algorithms=[fill] backends=[numpy] {BRIEF} sizes.fill=[20]"
    (before,) = project.measure(grid)
    project.write({"results/before/run.json": json.dumps({"shards": [before["shard"]]})})
    stored_before = project.shard_files()
    project.snakemake(grid, "--forcerun", "measure", target=CELLS_TABLE)
    assert stored_before.items() < project.shard_files().items()
    assert list(project.table()["shard"]) == [before["shard"].replace(".parquet", "_2.parquet")]


@pytest.mark.slow
def test_a_real_sweep_keeps_the_grid_before_it_and_never_mixes_the_two(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    sweep([10], name="smoke")
    Path("results/smoke.tar.gz").write_text("earlier")
    grid = "studies=[speedup] algorithms=[fill] backends=[numpy] sampling.budget_s=0.001 sizes.fill=[20]"
    assert "kept as results/smoke.1;" in project.snakemake(grid, target="archive")
    assert main(["prune", "--delete"]) == 0
    assert (sizes_of("results/smoke.1"), sizes_of("results/smoke.tar.gz")) == ([10], [20])
    assert Path("results/smoke.2.tar.gz").read_text() == "earlier"
    assert shard_claims.own_claims("shards") >= set(
        json.loads(Path("results/smoke/run.json").read_text())["shards"]
    )

    def files(run):
        return set(files_under(Path("results", run)))

    Path("results/smoke/notes.txt").touch()
    whole, table = files("smoke"), "tables/speedup.csv"
    Path("results/smoke", table).unlink()
    project.snakemake(grid, target=f"results/smoke/{table}")
    assert files("smoke") == whole
    shutil.rmtree("results/.cache")  # the folder's own manifest must do
    project.snakemake(f"{grid} sizes.fill=[30]", target=CELLS_TABLE)
    assert files("smoke") == {"notes.txt", "tables/cells.csv"} and files("smoke.3") > whole
    with pytest.raises(UserError, match="only some files"):
        kernelsweep.load("smoke")
