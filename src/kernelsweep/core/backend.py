"""How a back end describes itself. See docs/extending.md."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from kernelsweep.core.dtypes import width_of
from kernelsweep.core.probe import Facts, Probe

Role = Literal["subject", "baseline"]
Search = dict[str, list[Any]]


@dataclass(frozen=True)
class Variant:
    """One implementation on one back end. The first candidate is the one used without a search."""

    backend: str
    name: str
    file: str
    function: str
    candidates: list[dict[str, Any]]
    widths: list[int] | None = None
    dtypes: list[str] | None = None
    cases: list[str] | None = None
    rung: str | None = None
    tolerance: dict[str, float] | None = None  # its own `rtol` and `atol`, in place of the spec's
    place: int = 0  # among its file's variants

    def handles(self, case: str, dtype: str) -> bool:
        limits = (self.cases, case), (self.dtypes, dtype), (self.widths, width_of(dtype))
        return all(named is None or value in named for named, value in limits)


@dataclass(frozen=True)
class Clock:
    """A timer. `method` completes the sentence "Times came from ...", and `needs` names probes."""

    name: str
    method: str
    needs: tuple[str, ...] = ()


HOST_CLOCK = Clock("host", "the host's clock around the call and its synchronisation")
CPU_KERNEL_CLOCK = Clock("cpu_kernel", "the time spent inside the CPU kernel")
GRAPH_CLOCK = Clock("graph", "the device's time for many calls replayed from a CUDA graph, over their number")
CUPTI_CLOCK = Clock(
    "cupti",
    "the time for which CUPTI shows the device busy with a call's kernels, memsets and copies",
    ("cupti",),
)


@dataclass(frozen=True, kw_only=True)
class Backend:
    """`session` and `inspector` are "module:Class", so that reading a description imports no GPU library."""

    name: str
    family: str
    label: str
    files: tuple[str, ...]  # patterns of the files in an algorithm's folder that hold its variants
    session: str
    inspector: str = "kernelsweep.backends.inspector:Inspector"  # what `explain` looks inside its cells with
    device: str = "cpu"  # a probe, like each of `needs`
    needs: tuple[str, ...] = ()
    probes: Mapping[str, Probe] = field(default_factory=dict)
    kernel_timer: Clock | None = None
    role: Role = "subject"  # a baseline says so: what it leaves out could flatter every subject
    # What makes the call. The `external` timer includes its cost, so it compares only equal launchers.
    launcher: str = "python"
    variants_of: str = ""  # a back end whose variants this one runs too, under its own name
    has_switches: bool = (
        False  # its variants may set compiler switches, unless `options["switches"]` is false
    )
    takes_toolchains: bool = False  # it gets a cell for each of the config's, as `job.options["toolchain"]`
    shares_process: bool = False  # its session can `release` a process for another cell
    shares_across_timers: bool = False  # and the kernel timer leaves no trace in it
    shares_across_types: bool = False  # and nor do the cell's type and its fast math
    companions: tuple[str, ...] = ()  # files that the session compiles without the variant naming them
    # For variants that are no Python functions: a file's variant name, its search and perhaps its types.
    read_file: Callable[[Path], tuple[str, Search] | tuple[str, Search, list[str]]] | None = None
    # For a back end whose device depends on the machine: its description there.
    place: Callable[["Backend", Facts], "Backend"] | None = None
    colour: str = ""  # in figures, as Matplotlib writes them; left empty, an unused one is taken
    marker: str = ""

    def clock(self, timing: str) -> Clock:
        if timing == "graph":
            return GRAPH_CLOCK
        return self.kernel_timer if timing == "kernel" and self.kernel_timer else HOST_CLOCK

    def on(self, machine: Facts) -> "Backend":
        return self.place(self, machine) if self.place else self
