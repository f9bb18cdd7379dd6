"""Runs glmark2's default scenes: once for its own validation, then for their frame times."""

import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from kernelsweep.cell import Job, Outcome
from kernelsweep.errors import Skip
from kernelsweep.importers import Reading, read_log
from kernelsweep.measure.check import Check
from kernelsweep.probes.graphics import NO_DISPLAY, renderer_name
from kernelsweep.studies._series import Series, bundle

_VERDICT = re.compile(r"^(\[\w+\] \S+):(?:(?!^\[\w+\] \S+:).)*?Validation: (\w+)", re.MULTILINE | re.DOTALL)
_NOTES = {"Success": "", "Failure": "the frame failed glmark2's validation"}
_UNVALIDATED = "glmark2 has no reference for this frame"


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


def _scene(frame_time: Reading, verdict: str) -> Series:
    if frame_time.value is None:
        return Series(frame_time.case, status="skipped", note="glmark2 cannot run this scene on this driver")
    note = _NOTES.get(verdict, _UNVALIDATED)
    if verdict == "Failure":
        return Series(frame_time.case, status="wrong", note=note)
    return Series(frame_time.case, [frame_time.value / 1e3], note=note)


def measure(job: Job) -> Outcome:
    command = job.details["command"]
    verdicts = dict(_VERDICT.findall(_run([*command, "--validate"])))
    with tempfile.NamedTemporaryFile("w", suffix="-glmark2.txt") as log:
        log.write(_run([*command, "--benchmark", f":duration={job.options['scene_s']:f}"]))
        log.flush()
        readings = read_log(Path(log.name))
    if (renderer := renderer_name(readings[0].device)) != job.device:
        raise RuntimeError(f"planned for {job.device}, but glmark2 drew with {renderer}")
    scenes = [_scene(each, verdicts.get(each.case, "")) for each in readings if each.test == "frame_time"]
    timed = [scene.median_s for scene in scenes if scene.status == "ok"]
    score = next((each for each in readings if each.test == "score"), None)
    if not timed or not score:
        raise RuntimeError("glmark2 ended without a frame time or a score")
    failed = [scene.case for scene in scenes if scene.status == "wrong"]
    check = Check(not failed, float(bool(failed)), f"glmark2's validation failed for {', '.join(failed)}")
    # The score is a mean of frame rates, so this is the frame time that it stands for.
    overall = Series("all scenes", [statistics.harmonic_mean(timed)])
    outcome = bundle(scenes, overall, [check], timer="glmark2", items=job.cell.size)
    outcome.error = None  # glmark2 gives a verdict, not a distance
    outcome.details["score"] = score.value
    return outcome
