"""List each back end, timer and tool as found or missing, with the fix."""

import argparse
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from kernelsweep.machine.advice import cautions, fix_for
from kernelsweep.machine.facts import Machine

_EXTRA = re.compile(r"KERNELSWEEP_EXTRAS=(\w+) \./bootstrap")
_PLACES = {"cpu": "the CPU", "cuda": "CUDA", "vulkan": "Vulkan"}


def _fix_line(fix: str) -> str:
    if not Path("bootstrap").exists():  # `init` lays out none
        fix = _EXTRA.sub(r"pip install '.[\1]' in your clone of kernelsweep", fix)
        fix = fix.replace("./bootstrap pip", "pip")
    return f"           fix: {fix}"


def _lines(machine: Machine, title: str, needs: Sequence[str]) -> Iterator[str]:
    missing = [name for name in needs if machine[name].missing]
    if not missing:
        yield f"  found    {title}: {'; '.join(machine[name].identity for name in needs)}"
        return
    yield f"  missing  {title}: {'; '.join(machine[name].missing for name in missing)}"
    yield from map(_fix_line, dict.fromkeys(fix_for(machine.probes[name], machine[name]) for name in missing))


def _limits(machine: Machine) -> Iterator[str]:
    for name in machine.probes:
        for problem, fix in cautions(machine[name]):
            yield from (f"  note     {problem}", _fix_line(fix))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(options: argparse.Namespace) -> int:
    from kernelsweep.backends.registry import all_backends
    from kernelsweep.planning.registry import all_probes

    machine = Machine(all_probes(), cache=None)
    placed = [backend.on(machine) for backend in all_backends().values()]
    backends = {each.name: (*each.needs, each.device) for each in placed}
    timers = {"external": ("cpu",)} | {
        f"kernel, on {_PLACES.get(each.device, each.device)}": (each.device, *each.kernel_timer.needs)
        for each in placed
        if each.kernel_timer
    }
    listed = {name for needs in (*backends.values(), *timers.values()) for name in needs}
    tools = {
        probe.what: (name,) for name, probe in machine.probes.items() if probe.what and name not in listed
    }
    for heading, group in (("Back ends", backends), ("Timers", timers), ("Tools", tools)):
        print(heading)
        for title, needs in group.items():
            print(*_lines(machine, title, needs), sep="\n", flush=True)
    if limits := list(_limits(machine)):
        print("Limits", *limits, sep="\n")
    print("A cell that needs something missing is skipped; the rest of a sweep runs.")
    return 0
