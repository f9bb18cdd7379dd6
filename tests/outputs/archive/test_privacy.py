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
from kernelsweep.core import privacy
from kernelsweep.core.digests import source_digest
from kernelsweep.core.files import digest
from kernelsweep.core.local_names import LocalNames
from kernelsweep.machine.reads import State
from kernelsweep.outputs.archive import open_run
from kernelsweep.workers.read_list import Places

SECRET, LOGIN = "made-up-secret", "alicia"
READS = """
import os, pathlib
def never_called():
    return open("~/.ssh/key.pem"), open(".env"), open("unused.txt")
for name in ("~/data/table.txt", "ignored.txt", "private/behind.txt", "plain.txt", "../tracked.txt",
             "../untracked.txt", "signed.txt"):
    pathlib.Path(name).expanduser().read_text()
os.environ["MY_TOKEN"], pathlib.Path(".env").exists()
DEPENDS = ["ignored.key"]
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
    used.append("kernels/fill/ignored.key")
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
    (home / SECRET).mkdir()
    for variable in ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH"):
        folders = [home / SECRET, tmp_path / SECRET / "missing", os.environ.get(variable)]
        project.environment[variable] = ":".join(map(str, filter(None, folders)))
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
    guesses = [source_digest(project.folder / name)[:8] for name in ("ignored.txt", "signed.txt")]
    telling = [word.encode() for word in (SECRET, LOGIN, digest(SECRET), *guesses)]
    assert [name for name, text in texts.items() if any(word in text for word in telling)] == []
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

    output = project.snakemake(f"{grid} pack=[ignored.txt,kernels/*.key,{home}/data]", target="archive")
    holding = {Path(name).name for name, text in members_of(archive).items() if SECRET.encode() in text}
    assert "0 cells to measure" in output and holding == {"ignored.txt", "ignored.key", "table.txt"}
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
    why_private = privacy.Privacy(LocalNames(tmp_path)).why_private
    assert {name for name in names if why_private(Path(name))} == {"b.key", ".env", "open/d.o", "closed/e.h"}
    monkeypatch.setenv("PATH", "")
    assert privacy.Privacy(LocalNames(tmp_path)).why_private(Path("a.h")) == privacy.UNKNOWN


@pytest.mark.parametrize("home", ["writable", "/dev/null"])
def test_a_secret_has_another_digest_for_each_user_and_its_change_is_noticed(tmp_path, monkeypatch, home):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / home / tmp_path.name))
    monkeypatch.setenv("LANG", "C.UTF-8")
    entries = {"PIN": "variables", "LANG": "variables", ".pin": "files", "open.h": "files"}

    def stored(pin):
        monkeypatch.setenv("PIN", pin)
        Path(".pin").write_text(pin)
        state = State(LocalNames(tmp_path))
        return {name: {kind: {name: state.to_store(kind, name)}} for name, kind in entries.items()}

    def stale(reads):
        return {name for name in reads if not State(LocalNames(tmp_path)).is_as(reads[name])}

    Path("open.h").write_text("1")
    other, reads = stored("1235"), stored("1234")
    assert stale(reads) == set() and stale(other) == {"PIN", ".pin"}
    assert [path.stat().st_mode & 0o777 for path in tmp_path.rglob("digest-key")] == [0o600]
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "colleague"))
    assert stale(reads) == {"PIN", ".pin"}
    Path(".gitignore").write_text("open.h")  # from now on, its plain digest would tell too much
    assert stale(reads) == {"PIN", ".pin", "open.h"}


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


def test_an_error_does_not_quote_credentials(names, monkeypatch):
    for name, value in {"HF_TOKEN": "hf_4711", "DB_PASSWORD": "s3.cret", "MAX_TOKENS": "4096"}.items():
        monkeypatch.setenv(name, value)
    stored = names.scrub_message("'get --token=hf_4711 https://me:pw@example.org/4096' failed for s3.cret")
    assert stored == "'get --token=<HF_TOKEN> https://example.org/4096' failed for <DB_PASSWORD>"


def test_a_project_in_a_system_folder_is_still_the_users(monkeypatch):
    monkeypatch.setenv("KERNELSWEEP_HOME", "/usr/src/app")  # as in many containers
    places = Places()
    assert places.is_users("/usr/src/app/fast/inner.py") and not places.is_users("/usr/include/stdio.h")


def test_a_vain_look_into_an_editable_install_does_not_name_its_checkout(tmp_path, monkeypatch):
    checkout = tmp_path / SECRET
    checkout.mkdir()
    (tmp_path / "other.pth").write_text(str(checkout))
    monkeypatch.setattr("site.getsitepackages", lambda: [str(tmp_path)])
    monkeypatch.setenv("KERNELSWEEP_HOME", "/usr/src/app")
    places = Places()
    assert places.searches_for(f"{checkout}/nvidia") == ["PYTHONPATH/nvidia"]
    assert not State(places.names).of("searched", "PYTHONPATH/nvidia")
    (checkout / "nvidia").mkdir()
    assert State(places.names).of("searched", "PYTHONPATH/nvidia")


def test_paths_and_messages(names, tmp_path):
    for path, name in ((f"{tmp_path}/src/a.h", "../src/a.h"), ("/home/alice b/alice/a", "~/<user>/a")):
        assert names.portable(path) == name and names.local(name) == path
    said = f"{tmp_path}/bench/kernels/a.c: alice has no licence on lab-7, unlike lab-70"
    assert names.scrub_message(said) == "kernels/a.c: <user> has no licence on <short-host>, unlike lab-70"
