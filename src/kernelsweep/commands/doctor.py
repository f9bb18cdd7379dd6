"""List each back end, timer and tool as found or missing, with the fix."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from kernelsweep.backends import BACKENDS
from kernelsweep.machine import Machine
from kernelsweep.probes import all_probes

_TIMERS = {
    "external": ("cpu",),
    "kernel, on the CPU": ("cpu",),
    "kernel, on CUDA": ("cuda", "cupti"),
    "kernel, on Vulkan": ("vulkan", "taichi"),
}


def _lines(machine: Machine, title: str, needs: Sequence[str]) -> Iterator[str]:
    missing = [name for name in needs if machine[name].missing]
    if not missing:
        yield f"  found    {title}: {'; '.join(machine[name].identity for name in needs)}"
        return
    yield f"  missing  {title}: {'; '.join(machine[name].missing for name in missing)}"
    for fix in dict.fromkeys(all_probes()[name].fix for name in missing):
        pip = "./bootstrap pip" if Path("bootstrap").exists() else "pip"  # `init` lays out no ./bootstrap
        yield f"           fix: {fix.replace('./bootstrap pip', pip)}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(options: argparse.Namespace) -> int:
    machine = Machine(cache=None)
    backends = {name: (backend.device, *backend.needs) for name, backend in BACKENDS.items()}
    backends |= {"numpy": ("numpy",), "torch": ("torch",)}  # PyTorch takes the GPU if it can, else the CPU
    listed = {name for needs in (*backends.values(), *_TIMERS.values()) for name in needs}
    tools = {probe.what: (name,) for name, probe in all_probes().items() if name not in listed}
    for heading, group in (("Back ends", backends), ("Timers", _TIMERS), ("Tools", tools)):
        print(heading)
        for title, needs in group.items():
            print(*_lines(machine, title, needs), sep="\n", flush=True)
    print("A cell that needs something missing is skipped; the rest of a sweep runs.")
    return 0
