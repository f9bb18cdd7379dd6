"""Runs glmark2's default scenes: for its own validation, to warm up, and then for their frame times."""

import re
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import TypedDict

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.importers import Reading, read_log
from kernelsweep.studies.render.probes import NO_DISPLAY, renderer_name
from kernelsweep.studies.shared.series import Series, bundle

_VERDICT = re.compile(r"^(\[\w+\] \S+):(?:(?!^\[\w+\] \S+:).)*?Validation: (\w+)", re.MULTILINE | re.DOTALL)
_NOTES = {"Success": "", "Unknown": "not validated: glmark2 has no reference for this frame"}
_LONGEST_WARM_UP_S = 0.3


class Options(TypedDict):
    scene_s: float
    validate: bool


def _run(command: list[str]) -> str:
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    print(done.stdout)  # for the cell's log
    if "Could not initialize canvas" in done.stdout:
        raise Skip(NO_DISPLAY, retry=True)
    if done.returncode:
        last = done.stdout.strip().rpartition("\n")[2]
        raise RuntimeError(f"glmark2 ended with status {done.returncode}: {last}")
    return done.stdout


def _draw(command: list[str], scene_s: float) -> str:
    return _run([*command, "--benchmark", f":duration={scene_s:f}"])


def _scene(frame_time: Reading, verdict: str) -> Series:
    if frame_time.value is None:
        return Series(frame_time.case, status="skipped", note="glmark2 cannot run this scene on this driver")
    return Series(frame_time.case, [frame_time.value / 1e3], note=_NOTES.get(verdict, "not validated"))


def measure(job: Job[Options]) -> Outcome:
    command, verdicts = job.details["command"], {}
    if job.options["validate"]:
        verdicts = dict(_VERDICT.findall(_run([*command, "--validate"])))
        if not verdicts:
            raise RuntimeError("glmark2 --validate gave no verdict on any scene")
    if failed := [scene for scene, verdict in verdicts.items() if verdict == "Failure"]:
        remedy = "render.glmark2_validate=false times it unchecked"
        return Outcome(
            status="wrong", reason=f"glmark2's validation failed for {', '.join(failed)}; {remedy}"
        )
    # It fills the driver's shader cache. Without that, a machine's first run times the shader compiler.
    _draw(command, min(job.options["scene_s"], _LONGEST_WARM_UP_S))
    with tempfile.NamedTemporaryFile("w", suffix="-glmark2.txt") as log:
        log.write(_draw(command, job.options["scene_s"]))
        log.flush()
        readings = read_log(Path(log.name))
    if (renderer := renderer_name(readings[0].device)) != job.device:
        raise RuntimeError(f"planned for {job.device}, but glmark2 drew with {renderer}")
    scenes = [_scene(each, verdicts.get(each.case, "")) for each in readings if each.test == "frame_time"]
    timed = [scene.median_s for scene in scenes if scene.status == "ok"]
    score = next((each for each in readings if each.test == "score"), None)
    if not timed or not score:
        raise RuntimeError("glmark2 ended without a frame time or a score")
    # The score is a mean of frame rates, so this is the frame time that it stands for.
    overall = Series("all scenes", [statistics.harmonic_mean(timed)])
    outcome = bundle(scenes, overall, timer="glmark2", items=job.cell.size)
    outcome.details["score"] = score.value
    return outcome
