"""./bootstrap's choices, with stand-ins for Python, the installers and the NVIDIA driver."""

import os
import shutil
import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement
from support import ROOT

# An install notes each package, or fails as a whole if one of them matches BROKEN.
INSTALL = r"""
file=${@: -1}
[ -f "$file" ] || { echo "$0 editable" >> "$LOG"; exit; }
! grep -Eq "^($BROKEN)==" "$file" || exit 1
sed "s|==.*||; s|^|$(basename "$0") |" "$file" >> "$LOG"
"""
PYTHON = rf"""
case "$*" in
  "-m venv"*) mkdir -p "$4/bin"; cp "$0" "$4/bin/python"; echo "venv $(basename "$0")" >> "$LOG" ;;
  "-m pip uninstall"*) echo "removed $(basename "${{@: -1}}")" >> "$LOG" ;;
  "-m pip install"*uv.txt) exit 1 ;;
  "-m pip install"*) {INSTALL} ;;
esac
"""
SCRIPTS = {
    "python3": PYTHON,
    "python3.12": PYTHON,
    "uv": f'[ -z "$NO_UV" ] || exit 1\n[ "$1" != --version ] || exit 0\n{INSTALL}',
    "nvidia-smi": '[[ $* == *driver_version* ]] && echo "$DRIVER" || printf "%s\\n" $CARDS',
    "dpkg-query": "echo installed",
}


@pytest.fixture
def bootstrap(tmp_path):
    """Runs it, and gives the lines that the stand-ins noted and what it printed."""
    shutil.copytree(ROOT / "requirements", tmp_path / "requirements")
    for name in ("bootstrap", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "bin").mkdir()
    for name, script in SCRIPTS.items():
        (tmp_path / "bin" / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    def run(*command, status=0, **variables):
        log = tmp_path / "log"
        log.write_text("")
        environment = {
            "PATH": f"{tmp_path}/bin:{os.defpath}",
            "LOG": str(log),
            "BROKEN": "nothing",
        } | variables
        done = subprocess.run(
            [tmp_path / "bootstrap", *command], env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return log.read_text().splitlines(), done.stderr

    return run


@pytest.mark.parametrize(
    ("variables", "cupy"),
    [
        ({}, None),
        ({"DRIVER": "470.1", "CARDS": "[N/A]"}, None),
        ({"DRIVER": "550.54", "CARDS": "8.6"}, "cupy-cuda12x"),
        ({"DRIVER": "580.65", "CARDS": "12.0"}, "cupy-cuda13x"),
        ({"DRIVER": "580.65", "CARDS": "12.0 7.0"}, "cupy-cuda12x"),
        ({"DRIVER": "580.65", "CARDS": "9.0", "KERNELSWEEP_CUDA": "12"}, "cupy-cuda12x"),
        ({"KERNELSWEEP_CUDA": "13"}, "cupy-cuda13x"),
    ],
)
def test_cuda_follows_the_driver_the_card_and_the_override(bootstrap, variables, cupy):
    noted, _ = bootstrap(**variables)
    assert [line for line in noted if "cupy" in line] == [f"uv {cupy}"] * bool(cupy)
    assert noted[0] == ("venv python3.12" if cupy == "cupy-cuda12x" else "venv python3")


def test_an_override_replaces_the_other_release_and_lasts(bootstrap):
    gpu = {"DRIVER": "580.65", "CARDS": "9.0"}
    bootstrap(**gpu)
    assert bootstrap(**gpu, KERNELSWEEP_CUDA="12")[0][0] == "removed cuda13.txt"
    assert bootstrap("true", **gpu) == ([], "")
    assert bootstrap("true", **gpu, KERNELSWEEP_CUDA="auto") == ([], "")  # 12 runs there too
    assert "must be 12, 13" in bootstrap(KERNELSWEEP_CUDA="11", status=1)[1]


def test_a_failed_optional_install_blocks_nothing_and_is_tried_again_on_request(bootstrap):
    options = {"KERNELSWEEP_CUDA": "12", "KERNELSWEEP_EXTRAS": "triton"}
    noted, said = bootstrap("true", BROKEN="cupti-python|mpich|triton", **options)
    assert {"uv snakemake", "uv taichi", "uv cupy-cuda12x"} <= set(noted) and "left out: cupti-python" in said
    assert bootstrap("true") == ([], "")
    assert {"uv cupti-python", "uv mpich", "uv triton"} <= set(bootstrap()[0])


def test_pytorch_comes_with_cuda_13_and_never_beside_cuda_12(bootstrap):
    assert {"uv torch", "uv triton", "uv cupy-cuda13x"} <= set(bootstrap(KERNELSWEEP_EXTRAS="torch")[0])
    assert "removed torch.txt" in bootstrap(KERNELSWEEP_CUDA="12")[0]
    assert "needs CUDA 13" in bootstrap(KERNELSWEEP_EXTRAS="torch", status=1)[1]


def test_files_that_are_installed_together_pin_one_version_of_each_package():
    def pins(*names):
        files = (ROOT / f"requirements/{name}.txt" for name in names)
        every = [Requirement(line) for file in files for line in file.read_text().splitlines()]
        return {
            (each.name, str(each.specifier)) for each in every if not each.marker or each.marker.evaluate()
        }

    for together in (pins("base", "cuda13", "torch", "triton"), pins("base", "nvrtc", "frameworks")):
        assert len(together) == len(dict(together))
    assert dict(pins("frameworks"))["torch"].endswith("+cpu")
    assert not [name for name, _ in pins("frameworks") if "cuda" in name or "nvidia" in name]


def test_a_failed_required_install_stops_and_is_not_taken_for_done(bootstrap):
    assert "required package" in bootstrap(BROKEN="numpy", status=1)[1]
    assert "python numpy" in bootstrap("true", NO_UV="1")[0]


@pytest.mark.parametrize(
    ("machine", "python", "left_out"),
    [
        ("x86_64", "3.12", set()),
        ("x86_64", "3.13", {"cupti-python"}),
        ("x86_64", "3.14", {"taichi", "cupti-python"}),
        ("aarch64", "3.12", {"taichi", "pocl-binary-distribution", "cupti-python"}),
    ],
)
def test_what_has_no_wheel_is_not_asked_for(machine, python, left_out):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pinned = [
        line
        for name in ("base", "cuda12")
        for line in (ROOT / f"requirements/{name}.txt").read_text().splitlines()
    ]
    there = {"platform_machine": machine, "python_version": python, "python_full_version": f"{python}.1"}
    scarce = {"taichi", "pocl-binary-distribution", "cupti-python"}
    for lines in (pinned, project["dependencies"] + project["optional-dependencies"]["cuda12"]):
        asked = {
            each.name for each in map(Requirement, lines) if not each.marker or each.marker.evaluate(there)
        }
        assert scarce - asked == left_out
