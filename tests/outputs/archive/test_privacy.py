"""An archive holds no secret and does not tell whose it is. All secrets here are made up."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import yaml
from support import Project, needs

from kernelsweep.cli import main
from kernelsweep.core.local_names import LocalNames
from kernelsweep.outputs.archive import open_run, privacy

SECRET, LOGIN = "made-up-secret", "alicia"
READS = """
import os, pathlib
def never_called():
    return open("~/.ssh/key.pem"), open(".env"), open("unused.txt")
for name in ("~/data/table.txt", "ignored.txt", "private/behind.txt", "plain.txt", "../tracked.txt",
             "../untracked.txt", "signed.txt"):
    pathlib.Path(name).expanduser().read_text()
os.environ["MY_TOKEN"]
"""


def git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


def members_of(archive):
    with tarfile.open(archive) as tar:
        return {member.name.partition("/")[2]: tar.extractfile(member).read() for member in tar}


@pytest.mark.slow
def test_only_what_belongs_is_packed_until_more_is_asked_for(tmp_path):
    needs("cc")
    home = tmp_path / LOGIN
    project, scratch = Project(home / "repository/bench"), tmp_path / f"scratch/{LOGIN}"
    unused = [".env", "unused.txt", "kernels/fill/.env", "kernels/fill/id_rsa", "config/secrets.yaml"]
    used = ["ignored.txt", "../untracked.txt", "../../data/table.txt", "../../vault/behind.txt"]
    project.write(dict.fromkeys([*unused, *used, "../../.ssh/key.pem"], f"key: {SECRET}"))
    project.write(
        {"plain.txt": "1", "../tracked.txt": "2", "signed.txt": f"{home}/x", "../.gitignore": "ign*"}
    )
    project.write({"requirements/base.txt": f"--extra-index-url https://me:{SECRET}@example.org/simple\n"})
    (project.folder / "private").symlink_to(home / "vault")
    project.edit("kernels/fill/spec.py", "def cost", f"{READS}\nAXES = {{'table': ['spec.py']}}\ndef cost")
    git(home / "repository", "init")
    git(home / "repository", "add", "tracked.txt")
    for folder in (home, scratch):
        (folder / "bin").mkdir(parents=True)
        (folder / "bin/cc").symlink_to(shutil.which("cc"))
    project.environment |= {"HOME": str(home), "LOGNAME": LOGIN, "MKL_API_KEY": SECRET, "MY_TOKEN": SECRET}
    project.environment["OMP_WAIT_POLICY"] = "passive"
    grid = "studies=speedup algorithms=fill backends=c timing=external cores=1 widths=32 sizes.fill=8"
    grid += (
        f" toolchains.a.cc={home}/bin/cc toolchains.b.cc={scratch}/bin/cc toolchains.b.flags=-I{home}/include"
    )
    grid += f" axes.fill.table={home}/data/table.txt"

    output, archive = project.snakemake(grid, target="archive"), project.folder / "results/smoke.tar.gz"
    members = members_of(archive)
    with open_run(archive) as results:
        texts = members | {"shards": repr(results.shards).encode()}
        assert results.shards[0]["provenance"]["variables"]["OMP_WAIT_POLICY"] == "passive"
    assert [name for name, text in texts.items() if SECRET.encode() in text or LOGIN.encode() in text] == []
    others = json.loads(members["other-files.json"])
    assert members["plain.txt"] == b"1" and members[others["../tracked.txt"]["member"]] == b"2"
    assert {name: others[name]["left_out"] for name in (*used[:2], "private/behind.txt", "signed.txt")} == {
        "ignored.txt": privacy.IGNORED,
        "../untracked.txt": privacy.UNTRACKED,
        "private/behind.txt": privacy.OUTSIDE,
        "signed.txt": "it holds the home folder",
    }
    assert others["~/data/table.txt"]["digest"] and "ignored.txt is not packed, since git ignores" in output
    toolchains = yaml.safe_load(members["config/sweep/archived.yaml"])["toolchains"]
    assert toolchains["a"]["cc"] == ["~/bin/cc"] and toolchains["b"]["cc"][0].endswith("/<user>/bin/cc")
    assert main(["verify", str(archive)]) == 0

    output = project.snakemake(f"{grid} pack=[ignored.txt,{home}/data]", target="archive")
    holding = {Path(name).name for name, text in members_of(archive).items() if SECRET.encode() in text}
    assert "0 cells to measure" in output and holding == {"ignored.txt", "table.txt"}
    assert main(["verify", str(archive)]) == 0


def test_git_decides_without_a_checkout_and_for_nested_ones(tmp_path, monkeypatch):
    names = ["a.h", "b.key", ".env", "open/c.h", "open/d.o", "closed/e.h"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / ".gitignore").write_text("*.key\nclosed/\n")
    (tmp_path / "open/.gitignore").write_text("*.o\n")
    for nested in ("open", "closed"):
        git(tmp_path / nested, "init")
    monkeypatch.chdir(tmp_path)
    paths = [*map(Path, names)]
    assert {*map(str, privacy.private_files(paths))} == {"b.key", ".env", "open/d.o", "closed/e.h"}
    monkeypatch.setenv("PATH", "")
    assert set(privacy.private_files(paths).values()) == {privacy.UNKNOWN}


@pytest.fixture
def names(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/alice b")
    monkeypatch.setenv("LOGNAME", "alice")
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("", "lab-7.example.org", "", "", "")))
    (tmp_path / "bench").mkdir()
    (tmp_path / ".git").mkdir()
    return LocalNames(tmp_path / "bench")


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("/home/alice b/gcc/bin/gcc", "~/gcc/bin/gcc"),
        ("-I/home/alice b/a -Wl,-rpath,/home/alice b/lib", "-I~/a -Wl,-rpath,~/lib"),
        ("@/home/alice b/flags", "@~/flags"),
        ("/scratch/alice/lab-7/x:/opt/malice/x", "/scratch/<user>/<short-host>/x:/opt/malice/x"),
        ("/opt/gcc-16/bin/gcc", "/opt/gcc-16/bin/gcc"),
        ("{top}/bench/gcc", "<project>/gcc"),
        ("alice@lab-7.example.org", "<user>@<host>"),
        ("c/alice GB/s", "c/alice GB/s"),
    ],
)
def test_settings_lose_local_names_and_get_them_back(names, tmp_path, text, stored):
    text = text.format(top=tmp_path)
    assert names.scrub(text) == names.scrub(stored) == stored and names.restore(stored) == text


def test_paths_and_messages(names, tmp_path):
    for path, name in ((f"{tmp_path}/src/a.h", "../src/a.h"), ("/home/alice b/alice/a", "~/<user>/a")):
        assert names.portable(path) == name and names.local(name) == path
    said = f"{tmp_path}/bench/kernels/a.c: alice has no licence on lab-7, unlike lab-70"
    assert names.scrub_message(said) == "kernels/a.c: <user> has no licence on <short-host>, unlike lab-70"
