import io
import json
import re
import shutil
import tarfile
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from support import ROOT
from support.runs import SOURCE, RunMaker

from kernelsweep import shard
from kernelsweep.analysis.latex import macros
from kernelsweep.cli import main
from kernelsweep.core.cell import Outcome
from kernelsweep.core.errors import UserError
from kernelsweep.outputs.archive import open_run, unpack
from kernelsweep.outputs.archive.crate import bytes_of
from kernelsweep.outputs.archive.diff import difference
from kernelsweep.outputs.archive.pack import pack

pytestmark = pytest.mark.slow

CELLS, RUN_JSON = "results/smoke/tables/cells.csv", "results/smoke/run.json"


@pytest.fixture
def members(run):
    files = {str(path.relative_to(run.root.parent)): path for path in run.root.rglob("*.*")}
    return {name: bytes_of(path) for name, path in (files | {SOURCE: ROOT / SOURCE}).items()}


@pytest.fixture
def archive(tmp_path, run, members):
    pack(run, members, tmp_path / "smoke.tar.gz")
    return tmp_path / "smoke.tar.gz"


@pytest.fixture
def verify(tmp_path, run, capsys):
    """Exit status and output, for an archive or for members packed with a manifest that fits them."""

    def verify(what):
        if isinstance(what, dict):
            pack(run, what, tmp_path / "repacked.tar.gz")
            what = tmp_path / "repacked.tar.gz"
        return main(["verify", str(what)]), "".join(capsys.readouterr())

    return verify


def write_tar(path, entries):
    """`entries` are (name, content) or a TarInfo."""
    with tarfile.open(path, "w:gz", compresslevel=1) as tar:
        for entry in entries:
            if isinstance(entry, tarfile.TarInfo):
                tar.addfile(entry)
            else:
                member = tarfile.TarInfo(entry[0])
                member.size = len(entry[1])
                tar.addfile(member, io.BytesIO(entry[1]))
    return path


def read_tar(path):
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def special(name, kind, target=""):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, target
    return member


def test_a_whole_archive_verifies_without_running_its_code(verify, members, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')".encode()
    code = ("Snakefile", "sitecustomize.py", "kernels/fill/spec.py", "src/kernelsweep/analysis/speedup.py")
    status, output = verify(members | dict.fromkeys(code, trap))
    assert (status, "28 shards" in output, "rounding" in output) == (0, True, False)
    assert not (tmp_path / "ran").exists()


def test_each_changed_missing_and_added_file_is_named(verify, archive, tmp_path):
    files, top = read_tar(archive), "kernelsweep-smoke"
    files[f"{top}/results/smoke/report.html"] += b" "
    files[f"{top}/notes\x1b[2J.txt"] = b""
    gone = next(name for name in files if name.endswith(".pdf"))
    del files[gone]
    status, output = verify(write_tar(tmp_path / "edited.tar.gz", files.items()))
    assert status == 1
    assert output.splitlines()[1:] == [
        "  notes\\x1b[2J.txt is in the archive, but not in the manifest",
        f"  {gone.removeprefix(top + '/')} is in the manifest, but not in the archive",
        "  results/smoke/report.html does not match its checksum",
    ]


def test_edits_are_found_though_the_checksums_were_made_to_fit(verify, members):
    members[CELLS] = members[CELLS].replace(b",531441,", b",531442,")
    members["results/smoke/tables/better.csv"] = members.pop("results/smoke/tables/speedup.csv")
    members[SOURCE] += b"# faster\n"
    members["results/shards/old.parquet"] = b""
    status, output = verify(members)
    assert status == 1
    assert re.search(r"cells.csv differs .* line \d+ has '531442' where the shards give '531441'", output)
    assert "better.csv does not follow from the shards" in output
    assert "speedup.csv follows from the shards, but is not in the archive" in output
    assert f"{SOURCE} is not the source that was measured" in output
    assert "old.parquet is no shard of this run" in output


def test_an_earlier_analysis_is_checked_but_for_its_intervals(verify, members):
    manifest, cells = json.loads(members[RUN_JSON]), pd.read_csv(io.BytesIO(members[CELLS]), dtype=str)

    def check(version, table):
        files = {RUN_JSON: json.dumps(manifest | {"analysis": version}), CELLS: table.to_csv(index=False)}
        return verify(members | {name: text.encode() for name, text in files.items()})

    other = cells.assign(ci_low_s="1", flags="")
    earlier = other.drop(columns=["interval", "error_ulp"])
    status, output = check(1, earlier)
    assert (status, "only its checksum counts for ci_low_s, ci_high_s, the flag noisy" in output) == (0, True)
    for version, table in (
        (2, earlier),
        (1, other),
        (1, earlier.assign(median_s="1")),
        (1, earlier.assign(flags="throttled")),
    ):
        assert "cells.csv differs from the rebuilt file" in check(version, table)[1]
    assert "from analysis version 99" in check(99, cells)[1]


def test_an_earlier_analysis_is_checked_under_its_columns_old_names(verify, members):
    speedup = "results/smoke/tables/speedup.csv"
    cells, ratios = (pd.read_csv(io.BytesIO(members[name]), dtype=str) for name in (CELLS, speedup))
    older = {
        RUN_JSON: json.dumps(json.loads(members[RUN_JSON]) | {"analysis": 2}).encode(),
        CELLS: cells.drop(columns="error_ulp").to_csv(index=False).encode(),
    }
    ratios.insert(3, "taichi_s", ratios["subject_s"])
    assert verify(members | older | {speedup: ratios.to_csv(index=False).encode()})[0] == 0
    edited = ratios.assign(taichi_s="1").to_csv(index=False).encode()
    assert "speedup.csv differs from the rebuilt file" in verify(members | older | {speedup: edited})[1]


def test_a_damaged_shard_is_named(verify, members, run):
    name = f"results/{run.manifest['shards'][3]}"
    status, output = verify(members | {name: members[name][:-20]})
    assert status == 1
    assert f"  {name} is truncated or not a shard" in output


def test_a_last_digit_is_noted_but_no_failure(verify, members):
    number = re.search(rb",0\.[1-9]\d{5}[1-8],", members[CELLS])[0]
    nudged = number[:-2] + bytes([number[-2] + 1]) + b","
    status, output = verify(members | {CELLS: members[CELLS].replace(number, nudged)})
    assert (status, f"{CELLS} differs only in rounding" in output) == (0, True)


@pytest.mark.parametrize(
    ("archived", "rebuilt", "same"),
    [
        ("a,1.000001e-05", "a,1e-05", True),
        ("a,99.99999", "a,100", True),
        ("a,1.5", "a,1.6", False),
        ("a,1.00001", "a,1", False),
        ("a,-1.5", "a,1.5", False),
        ("a,16777217", "a,16777216", False),
        ("a,1.5,2", "a,1.5", False),
        ("a\nb", "a", False),
        ("n8-1234567e01.parquet", "n8-1234568e01.parquet", False),
    ],
)
def test_only_rounding_is_forgiven(tmp_path, archived, rebuilt, same):
    (tmp_path / "a.csv").write_text(archived)
    (tmp_path / "b.csv").write_text(rebuilt)
    assert (difference(tmp_path / "a.csv", tmp_path / "b.csv") == "") == same


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (("../escaped", b"x"), "outside"),
        (("kernelsweep-smoke/../../escaped", b"x"), "outside"),
        (("{tmp}/escaped", b"x"), "outside"),
        (("beside", b"x"), "outside"),
        ((f"kernelsweep-smoke/{CELLS}", b"x"), "overwrite"),
        (special("kernelsweep-smoke/link", tarfile.SYMTYPE, "../.."), "link"),
        (special("kernelsweep-smoke/link", tarfile.LNKTYPE, "../escaped"), "link"),
        (special("kernelsweep-smoke/pipe", tarfile.FIFOTYPE), "special"),
    ],
)
def test_unsafe_members_are_refused(verify, archive, tmp_path, monkeypatch, entry, cause):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    if isinstance(entry, tuple):
        entry = (entry[0].format(tmp=tmp_path), entry[1])
    status, output = verify(write_tar(tmp_path / "unsafe.tar.gz", [*read_tar(archive).items(), entry]))
    assert (status, cause in output.partition("refused")[2]) == (2, True)
    assert not [*scratch.iterdir(), *tmp_path.glob("escaped")]


def test_unpacking_is_bounded(verify, tmp_path, monkeypatch):
    monkeypatch.setattr(unpack, "_ALWAYS_ALLOWED", 1 << 20)
    for entry in (("zeros", bytes(4 << 20)), ("n" * (4 << 20), b"")):
        status, output = verify(write_tar(tmp_path / "bomb.tar.gz", [entry]))
        assert (status, "unpacks to over 1 MiB" in output) == (2, True)
    monkeypatch.setattr(unpack, "MAX_MEMBERS", 2)
    assert "over 2 members" in verify(write_tar(tmp_path / "many.tar.gz", [(name, b"") for name in "abc"]))[1]


def test_paths_in_the_data_cannot_lead_outside(verify, members, tmp_path):
    manifest = json.loads(members[RUN_JSON])
    status, output = verify(members | {RUN_JSON: json.dumps(manifest | {"shards": ["../../x"]}).encode()})
    assert (status, "'../../x', which is outside" in output) == (1, True)

    maker = RunMaker(tmp_path / "results")
    maker.add("c", 1, Outcome(artifacts={"../x.png": b""}))
    (maker.root / "smoke").mkdir()
    (maker.root / "smoke" / "run.json").write_text(json.dumps(maker.results().manifest))
    with pytest.raises(UserError, match="would leave its folder"), open_run(maker.root / "smoke"):
        pass


@pytest.mark.parametrize("suffix", [".tar.gz", ".tar.xz"])
def test_what_is_no_archive_gets_a_plain_message(verify, run, members, tmp_path, suffix):
    pack(run, members, other := tmp_path / f"other{suffix}")
    whole = other.read_bytes()
    for content in (b"", b"text", whole[: len(whole) // 2], whole[:-8] + bytes(8)):
        other.write_bytes(content)
        status, output = verify(other)
        assert (status, f"is damaged, or not a {suffix} archive" in output) == (2, True)
    other = tmp_path / "foreign.tar.gz"
    assert "not a kernelsweep archive" in verify(write_tar(other, [("a/b", b"")]))[1]
    assert "is damaged, so no checksum" in verify(write_tar(other, [(f"a/{unpack.CRATE}", b"[]")]))[1]
    assert "does not exist" in verify(tmp_path / "absent.tar.gz")[1]


def test_redraw_gives_the_same_files_from_the_shards_alone(archive, members, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["redraw", str(archive)]) == 0
    folder = Path("smoke-redrawn")
    drawn = {f"results/smoke/{path.relative_to(folder)}": path.read_bytes() for path in folder.rglob("*.*")}
    assert drawn == {name: content for name, content in members.items() if name.startswith("results/smoke/")}


def test_redraw_spares_other_files(archive, tmp_path, capsys):
    (tmp_path / "thesis" / "figures").mkdir(parents=True)
    assert main(["redraw", str(archive), "--out", str(tmp_path / "thesis")]) == 2
    assert "neither empty nor a run's folder" in capsys.readouterr().err
    assert (tmp_path / "thesis" / "figures").is_dir()


def test_provenance_must_give_the_shards_name(verify, members, run, tmp_path):
    """Though its checksum fits, a shard cannot claim other packages or variables than it was keyed by."""
    name = f"results/{run.manifest['shards'][0]}"
    table = pq.read_table(run.root.parent / name)
    (row,) = table.to_pylist()
    row["provenance"] = row["provenance"].replace(
        '"variables":{}', '"variables":{"OMP_WAIT_POLICY":"active"}'
    )
    pq.write_table(
        table.from_pylist([row | {"checksum": shard._checksum(row)}], table.schema), tmp_path / "forged"
    )
    status, output = verify(members | {name: (tmp_path / "forged").read_bytes()})
    assert status == 1 and "is not named by the sources, packages, variables" in output


def test_a_slim_folder_verifies_and_redraws_the_rest(archive, members, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["slim", str(archive), "--out", "published", "--figure", "speedup*.png"]) == 0
    assert {path.suffix for path in Path("published").glob("figures/*")} == {".png"}
    assert not [name for name in read_tar("published/smoke.tar.xz") if name.endswith((".png", ".html"))]
    assert main(["verify", "published"]) == main(["redraw", "published"]) == 0
    assert Path("published-redrawn/report.html").read_bytes() == members["results/smoke/report.html"]


def test_redraw_in_place_removes_only_what_a_run_wrote(run, tmp_path):
    folder = shutil.copytree(run.root, tmp_path / "results") / "smoke"
    manifest = json.loads((folder / "run.json").read_text())
    manifest["files"] |= {"figures/old.png": "speedup", "../../outside": "speedup"}
    (folder / "run.json").write_text(json.dumps(manifest))
    for name in ("figures/old.png", "figures/mine.svg", "../../outside"):
        (folder / name).touch()
    assert main(["redraw", str(folder)]) == 0
    assert not (folder / "figures/old.png").exists()
    assert (folder / "figures/mine.svg").exists() and (tmp_path / "outside").exists()


@pytest.mark.parametrize(
    ("today", "same"), [({"Low": "1", "High": "2"}, True), ({"Low": "1", "High": "3"}, False), ({}, False)]
)
def test_a_macro_may_be_added_but_neither_changed_nor_lost(tmp_path, today, same):
    for name, values in (("old", {"High": "2"}), ("new", today)):
        (tmp_path / f"{name}.tex").write_text(macros("", values, {f"cpu/{k}": v for k, v in values.items()}))
    assert (difference(tmp_path / "old.tex", tmp_path / "new.tex") == "") == same
