"""The glmark2 cell, with the real program and with a stand-in that prints what a test needs."""

import sys
from types import SimpleNamespace

import pytest
from support import needs

from kernelsweep.core.errors import Skip
from kernelsweep.studies.render import glmark2
from kernelsweep.studies.render import probes as graphics

HEADER = "    glmark2 2023.01\n    GL_RENDERER:   Board\n    GL_VERSION:    OpenGL ES 3.2\n"
VERDICTS = (
    "[build] use-vbo=true: Validation: {}\n[terrain] <default>: driver: slow path\n Validation: Unknown\n"
)
TIMES = (
    "[build] use-vbo=true: FPS: 3 FrameTime: 400.000 ms\n[terrain] <default>: FPS: 1 FrameTime: 1600.000 ms\n"
    "[refract] <default>: Unsupported\n   glmark2 Score: 2\n"
)


def measure(validation, times=HEADER + TIMES, *, validate=True, device="Board", status=0):
    program = f"import sys; print(sys.argv[1 if '--validate' in sys.argv else 2]); sys.exit({status})"
    job = SimpleNamespace(
        details={"command": [sys.executable, "-c", program, validation, times]},
        options={"scene_s": 0.1, "validate": validate},
        device=device,
        cell=SimpleNamespace(size=1),
    )
    return glmark2.measure(job)


@pytest.mark.slow
def test_the_real_program_gives_33_scenes_and_a_score(project):
    needs("glmark2")
    (shard,) = project.measure("studies=[render] render.tests=[glmark2] render.glmark2_scene_s=0.001")
    assert shard["status"] == "ok", shard["reason"]
    assert len({scene["case"] for scene in shard["details"]["series"]}) == 33
    assert shard["details"]["score"] > 0


def test_scenes_take_their_frame_time_and_say_whether_they_were_validated():
    build, terrain, refract = measure(HEADER + VERDICTS.format("Success")).details["series"]
    assert (build["samples_s"], build["note"]) == ([0.4], "")
    assert terrain["samples_s"] == [1.6] and "no reference" in terrain["note"]
    assert (refract["status"], refract["samples_s"]) == ("skipped", [])


def test_the_pass_that_compiles_the_shaders_is_not_the_one_that_counts(monkeypatch):
    passes = iter([HEADER + TIMES.replace("400.000", "9000.000"), HEADER + TIMES])
    monkeypatch.setattr(glmark2, "_run", lambda command: next(passes))
    assert measure("", validate=False).details["series"][0]["samples_s"] == [0.4]


def test_a_failed_validation_is_wrong_unless_it_is_turned_off():
    outcome = measure(HEADER + VERDICTS.format("Failure"))
    assert (outcome.status, outcome.samples_s) == ("wrong", [])
    assert "[build] use-vbo=true" in outcome.reason
    unchecked = measure(HEADER + VERDICTS.format("Failure"), validate=False)
    assert unchecked.details["series"][0]["note"] == "not validated"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"device": "Other"}, "drew with Board"),
        ({"status": 3}, "status 3"),
        ({"validation": HEADER}, "no verdict"),
        ({"times": HEADER + TIMES.partition("[terrain]")[0]}, "without a frame time or a score"),
    ],
)
def test_a_broken_run_fails(changes, message):
    with pytest.raises(RuntimeError, match=message):
        measure(**{"validation": HEADER + VERDICTS.format("Success")} | changes)


def test_a_lost_display_says_what_to_install():
    with pytest.raises(Skip, match="install xvfb"):
        measure("Error: main: Could not initialize canvas", status=1)


def test_the_probe_says_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DISPLAY", "stand-in")
    look = graphics.PROBES["glmark2"].look
    assert "not installed" in look().missing
    program = tmp_path / "glmark2-es2"
    program.write_text("#!/bin/sh\necho 'Error: main: Could not initialize canvas'; exit 1\n")
    program.chmod(0o755)
    assert "install xvfb" in look().missing
    program.write_text(f"#!/bin/sh\necho '{HEADER.replace('Board', 'llvmpipe')}'\n")
    assert look().name == "llvmpipe (software)"
