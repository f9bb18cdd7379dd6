"""Expands the rings into cells, and says which of them this machine cannot run."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from kernelsweep.core.cell import Cell
from kernelsweep.core.request import Request
from kernelsweep.planning.grid import Grid
from kernelsweep.studies.rma.probes import why_the_gpu_is_too_old
from kernelsweep.studies.rma.ring import RmaOptions, Transfer
from kernelsweep.studies.rma.settings import Ring, Settings

_BULK_COPY_UNIT = 16
_THREADS_PER_MULTIPROCESSOR, _BLOCKS_PER_MULTIPROCESSOR = 2048, 32


@dataclass(frozen=True)
class _Backend:
    device: str
    needs: tuple[str, ...]
    is_library: bool = False


# Each has a module and a native source of its name in transports/.
BACKENDS = {
    "shm": _Backend("cpu", ("cc",)),
    "mpi": _Backend("cpu", ("mpi",), is_library=True),
    "memcpy": _Backend("cpu", ("cc",)),
    "cuda_ipc": _Backend("cuda", ("cuda_bindings",)),
    "nvshmem": _Backend("cuda", ("nvshmem",), is_library=True),
    "device_copy": _Backend("cuda", ("cuda_bindings",)),
}
PLAIN_COPIES = {"cpu": "memcpy", "cuda": "device_copy"}


def cell_params(ring: Ring, backend: str, mode: str, segment_kb: int) -> dict[str, int]:
    """Only the keys that change this cell's work, so that changing another one measures nothing again."""
    params = {"segment_kb": segment_kb, "warmup_loops": ring.warmup_loops, "loops": ring.loops}
    if BACKENDS[backend].device == "cuda" and mode:
        params |= {"thread_count": ring.thread_count} if mode == "simt" else {"ub_size": ring.ub_size}
    return params


def _transports(grid: Grid, ring: Ring) -> list[str]:
    named = set(ring.transports)
    if "auto" in named:
        named |= {"shm"} if grid.machine["cuda"].missing else {"shm", "cuda_ipc"}
    return [name for name in BACKENDS if name in named]


def _device_facts(grid: Grid, device: str) -> dict[str, int]:
    details = grid.machine[device].details
    # A missing GPU's cells are skipped, but they still need a core count.
    cores = grid.cpu_count if device == "cpu" else details.get("multiprocessors", 32)
    return {"device_cores": cores, "cache_bytes": details.get("cache_bytes", 0)}


def _link(grid: Grid, settings: Settings, backend: str) -> str:
    if backend in PLAIN_COPIES.values():
        return ""
    if BACKENDS[backend].device == "cuda":
        return "two GPUs" if grid.machine["cuda"].details.get("count", 1) > 1 else "loopback"
    return "two hosts" if backend == "mpi" and len(set(settings.mpi_hosts)) == 2 else "one host"


def _most_blocks(cell: Cell, details: dict[str, Any]) -> int:
    """No GPU holds more. The cell itself asks the driver for the exact limit of its kernel."""
    by_threads = _THREADS_PER_MULTIPROCESSOR // cell.params.get("thread_count", 1)
    return details.get("multiprocessors", 0) * min(by_threads, _BLOCKS_PER_MULTIPROCESSOR)


def _why_not(grid: Grid, cell: Cell) -> str:
    backend, transfer = BACKENDS[cell.backend], Transfer.of(cell)
    details = grid.machine[backend.device].details
    if backend.device == "cuda" and (reason := why_the_gpu_is_too_old(grid.machine["cuda"])):
        return reason
    if backend.is_library and cell.variant == "simd":
        return f"{cell.backend} has no simd mode: its library decides how the bytes move"
    if cell.size * 8 < (cell.width or 0):
        return f"a {cell.size}-byte transfer is smaller than one {cell.width}-bit element"
    if backend.device == "cpu" and transfer.cores > grid.cpu_count:
        return f"needs {transfer.cores} cores at once, and this machine has {grid.cpu_count}"
    if backend.device == "cuda" and cell.variant and transfer.cores > (limit := _most_blocks(cell, details)):
        return f"needs {transfer.cores} blocks at once, and this GPU can run at most {limit} of this shape"
    if backend.device == "cuda" and cell.variant == "simd":
        if details.get("major", 0) < 9:
            return "simd needs asynchronous bulk copies, which came with compute capability 9.0"
        if cell.size < _BULK_COPY_UNIT:
            return f"a bulk copy moves at least {_BULK_COPY_UNIT} bytes"
    needed = transfer.copies_on_device * transfer.memory_bytes + 8 * transfer.cores * transfer.loops
    if needed > (present := details.get("memory_bytes", needed)):
        return f"needs {needed / 2**30:,.1f} GiB of memory, and this device has {present / 2**30:.1f}"
    return ""


def _request(grid: Grid, settings: Settings, ring: Ring, **axes: Any) -> Request:
    name = axes["backend"]
    backend = BACKENDS[name]
    options: RmaOptions = {"details": _device_facts(grid, backend.device)}
    segment_kb = ring.segment_kb_for(axes["cores"], options["details"]["cache_bytes"])
    params = {**cell_params(ring, name, axes["variant"], segment_kb), "link": _link(grid, settings, name)}
    if name == "mpi":
        options["hosts"] = settings.mpi_hosts
    cell = Cell(study="rma", algorithm="rma", timing="kernel", params=params, **axes)
    return Request(
        cell=cell,
        runner=f"{__package__}.transports.{name}:measure",
        device=backend.device,
        needs=backend.needs,
        options=options,
        skip=_why_not(grid, cell),
    )


def expand(grid: Grid) -> Iterator[Request]:
    settings: Settings = grid.settings("rma")
    for ring, (device, copy) in itertools.product(settings.all_rings, PLAIN_COPIES.items()):
        transports = [name for name in _transports(grid, ring) if BACKENDS[name].device == device]
        if not transports:
            continue
        core_counts = ring.core_counts(_device_facts(grid, device)["device_cores"])
        kinds = list(itertools.product(ring.op_types, ring.data_sizes, transports, ring.vf_types))
        if ring.plain_copy:
            kinds.append(("copy", None, copy, ""))  # type: ignore[arg-type]
        for cores, size, (case, width, backend, mode) in itertools.product(core_counts, ring.sizes, kinds):
            axes = {"case": case, "backend": backend, "variant": mode, "width": width}
            yield _request(grid, settings, ring, size=size, cores=cores, **axes)
