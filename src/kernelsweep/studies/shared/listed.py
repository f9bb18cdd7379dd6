"""What the divergence and unroll studies share: cells that keep their listings, and `exclude` rules."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import Variant
from kernelsweep.core.request import Request
from kernelsweep.planning.algorithms import Algorithm
from kernelsweep.planning.grid import Grid, Point
from kernelsweep.planning.schema import Count, Section, Values, one_of

_RUNNERS = "kernelsweep.workers.listed_cell"
_GRAIN = 4096

Backends = Values[Annotated[str, one_of("back end", ("c", "taichi_cpu", "cuda", "taichi_cuda"))]]
Architecture = Annotated[int, Field(ge=50, le=999)]
Size = Annotated[Count, Field(le=2**30), AfterValidator(lambda size: -(-size // _GRAIN) * _GRAIN)]
"""Rounded up to whole blocks and tiles, so that no kernel needs a ragged end."""


def excluded(rules: Iterable[Section], **values: Any) -> bool:
    """Whether some rule lists the cell's value under each key that it has."""
    return any(all(values.get(key) in getattr(rule, key) for key in rule.model_fields_set) for rule in rules)


def on_gpu(variant: Variant) -> bool:
    return all_backends()[variant.backend].device == "cuda"


def listed_request(
    grid: Grid,
    algorithm: Algorithm,
    variant: Variant,
    case: str,
    size: int,
    params: dict[str, Any],
    flags: Sequence[str],
    toolchain: str = "",
) -> Request:
    """A float32 cell on the fewest selected cores. `flags` go to the C or CUDA compiler."""
    machine, study = grid.machine, algorithm.name
    point = Point(size, grid.best_timing, "float32", None if on_gpu(variant) else grid.core_counts[0])
    request = grid.kernel_request(study, algorithm, variant, case, point, params=params, toolchain=toolchain)
    options = {**request.options, "energy": False}
    if on_gpu(variant):
        gpu = machine["cuda"].details
        arch = 10 * gpu["major"] + gpu["minor"] if gpu else grid.settings(study).arch_without_gpu
        options |= {
            "cuda_flags": [*flags],
            "cuda_arch": arch,
            "no_disassembler": machine["cuobjdump"].missing,
        }
    else:
        options["c_flags"] = [*flags]
    # Not `needs`: without this tool the timing still stands.
    options["disassembler"] = machine["cuobjdump" if on_gpu(variant) else "objdump"].identity
    request = replace(
        request,
        runner=f"{_RUNNERS}:measure",
        options=options,
        worker="",  # a listing is read from what the process compiles
    )
    return _compiled_only(grid, request) if variant.backend == "cuda" else request


def _compiled_only(grid: Grid, request: Request) -> Request:
    """Where a CUDA cell cannot run but can be compiled, a cell that does just that."""
    facts = (grid.machine[name] for name in (request.device, *request.needs))
    no_gpu = next((fact.missing for fact in facts if fact.missing), "")
    if not no_gpu or grid.machine["cuda_compiler"].missing:
        return request
    options = {**request.options, **grid.machine["cuda_compiler"].details, "no_gpu": no_gpu}
    runner = f"{_RUNNERS}:compile_only"
    return replace(request, runner=runner, device="cuda_compiler", needs=(), options=options, skip="")
