"""What a study expands: the config's axes on this machine, and the `Request` it yields for each cell."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import HOST_CLOCK, Backend, Variant
from kernelsweep.core.cell import Cell
from kernelsweep.core.errors import UserError, say, unknown_name
from kernelsweep.core.files import KERNELS
from kernelsweep.core.request import Request, Sources
from kernelsweep.core.spec import Cost, Problem
from kernelsweep.machine.facts import Machine
from kernelsweep.planning.schema import Config
from kernelsweep.suite import kernel_cell
from kernelsweep.suite.algorithms import Algorithm, find_algorithms

_SHARE_BESIDE_WORKERS = 0.4
_DEFAULT_SIZES = {
    "smoke": [1 << 16],
    "default": [1 << 16, 1 << 20, 1 << 24],
    "paper": [1 << n for n in range(16, 27, 2)],
}


@dataclass(frozen=True)
class Point:
    """Where a kernel runs on the axes that all algorithms share."""

    size: int
    timing: str
    width: int
    cores: int | None
    spot: bool = False  # a spot check of another width, core count or back end
    spot_timing: bool = False


class Grid:
    def __init__(self, config: Config, machine: Machine, kernels: Path = KERNELS) -> None:
        self.config, self.machine, self.kernels = config, machine, kernels
        self.backend, self._preset_sizes = cache(self._place), cache(self._read_preset)
        self.backends = [name for name in all_backends() if {name, "all"} & set(config.backends)]
        self.cpu_count: int = machine["cpu"].details["cores"]
        self.core_counts = sorted(
            {self.cpu_count if count == "all" else int(count) for count in config.cores}
        )
        self.suite = find_algorithms(kernels)
        for key, names in (
            ("algorithms", config.algorithms),
            ("sizes", config.sizes),
            ("cases", config.cases),
            ("spot_checks.algorithms", config.spot_checks.algorithms),
        ):
            for name in set(names) - self.suite.keys() - ({"all"} if key == "algorithms" else set()):
                raise UserError(f"config key {key}: {unknown_name('algorithm', name, self.suite)}")
        self.algorithms = [
            each for name, each in self.suite.items() if {name, "all"} & set(config.algorithms)
        ]
        self._sources: dict[tuple[Path, str, str], Sources] = {}

    def settings(self, study: str) -> Any:
        """The study's section of the config, as its `settings` model."""
        return getattr(self.config, study)

    def study_kernels(self, name: str) -> Algorithm:
        """The plug-in `kernels/_<name>`, which belongs to a study."""
        return Algorithm(self.kernels / f"_{name}")

    def _read_preset(self, algorithm: Algorithm) -> list[int]:
        preset, sizes, path = self.config.preset, algorithm.spec.sizes, algorithm.folder / "spec.py"
        named = self.config.sizes.get(algorithm.name.lower())
        if sizes is None:
            if named is None:
                listed = ", ".join(f"{size:,}" for size in _DEFAULT_SIZES[preset])
                say(f"{path} has no SIZES, so it runs at {listed}")
            return _DEFAULT_SIZES[preset]
        if preset not in sizes and named is None:
            raise UserError(f"{path}: SIZES has no '{preset}'; add it, or set the key sizes.{algorithm.name}")
        return sizes.get(preset) or named or [1]

    def sizes(self, algorithm: Algorithm) -> list[int]:
        name, smallest = algorithm.name.lower(), algorithm.spec.min_size
        sizes = self.config.sizes[name] if name in self.config.sizes else self._preset_sizes(algorithm)
        if sizes and sizes[0] < smallest:
            where = f"config key sizes.{name}" if name in self.config.sizes else algorithm.folder / "spec.py"
            raise UserError(f"{where}: {sizes[0]} is below the smallest size, {smallest}")
        return sizes

    def cases(self, algorithm: Algorithm) -> list[str]:
        name = algorithm.name.lower()
        valid = [*algorithm.spec.cases, *algorithm.spec.intensity_cases]
        cases = self.config.cases.get(name, list(algorithm.spec.cases))
        for case in set(cases) - set(valid):
            raise UserError(f"config key cases.{name}: {unknown_name('case', case, valid)}")
        return cases

    def variants(self, algorithm: Algorithm) -> list[Variant]:
        """The algorithm's variants on the selected back ends."""
        return [variant for variant in algorithm.variants if variant.backend in self.backends]

    def _place(self, name: str) -> Backend:
        return all_backends()[name].on(self.machine)

    def device(self, backend: str) -> str:
        """The probe of the device that a back end runs on."""
        return self.backend(backend).device

    def has_kernel_timer(self, backend: str) -> bool:
        return self.backend(backend).kernel_timer is not None

    @property
    def best_timing(self) -> str:
        """For a study that needs one timing mode only."""
        return "kernel" if "kernel" in self.config.timing else "external"

    def points(self, backend: str, sizes: Sequence[int]) -> Iterator[Point]:
        """The product of the axes that apply to `backend`, thinned by the config's spot checks."""
        config, device = self.config, self.device(backend)
        timings = [
            timing for timing in config.timing if timing == "external" or self.has_kernel_timer(backend)
        ]
        core_counts: list[Any] = self.core_counts if device == "cpu" else [None]

        def spot_values(values: list[Any], listed: list[Any]) -> set[Any]:
            return set(listed) if set(values) - set(listed) else set()

        spot_backend = backend in spot_values(self.backends, config.spot_checks.backends)
        # A back end that is only spot-checked needs both timers: only `external` compares across APIs.
        usable = config.timing if any(map(self.has_kernel_timer, self.backends)) else timings
        spot_timings = set() if spot_backend else spot_values(usable, config.spot_checks.timing)
        spot_widths = spot_values(config.widths, config.spot_checks.widths)
        spot_cores = spot_values(core_counts, config.spot_checks.cores)
        spot_size = sizes[:1] if self.machine[device].details.get("software") else sizes[-1:]
        for timing, width, cores in itertools.product(timings, config.widths, core_counts):
            reshaped = width in spot_widths or cores in spot_cores
            spots = spot_backend + (timing in spot_timings) + (width in spot_widths) + (cores in spot_cores)
            for size in sizes if spots == 0 else spot_size if spots == 1 else ():
                yield Point(size, timing, width, cores, reshaped or spot_backend, timing in spot_timings)

    def _is_wanted(self, algorithm: Algorithm, backend: str, point: Point) -> bool:
        """Spot checks may be kept to a few of the suite's algorithms."""
        name, chosen = algorithm.name.lower(), self.config.spot_checks.algorithms
        if not chosen or name in chosen or name not in self.suite:
            return True
        if point.spot_timing:  # the only timer under which NumPy can be a baseline
            rivals = (variant.backend for variant in self.variants(algorithm))
            return any(
                self.device(rival) == self.device(backend) and not self.has_kernel_timer(rival)
                for rival in rivals
            )
        return not point.spot

    def kernel_requests(
        self,
        study: str,
        algorithm: Algorithm,
        variants: Iterable[Variant],
        cases: Sequence[str],
        sizes: Sequence[int],
    ) -> Iterator[Request]:
        """A request for each variant, case and point, searched where the config says so."""
        large = self._preset_sizes(algorithm)[-1]
        for variant in variants:
            for case, point in itertools.product(cases, self.points(variant.backend, sizes)):
                if variant.handles(case, point.width) and self._is_wanted(algorithm, variant.backend, point):
                    basic = case in algorithm.spec.cases and not point.spot
                    search = self.config.search == "all" or (
                        self.config.search == "large" and basic and point.size >= large
                    )
                    yield self.kernel_request(study, algorithm, variant, case, point, search=search)

    def kernel_request(
        self,
        study: str,
        algorithm: Algorithm,
        variant: Variant,
        case: str,
        point: Point,
        *,
        search: bool = False,
        params: dict[str, Any] | None = None,
    ) -> Request:
        """One plug-in cell. `params` reaches the spec and the variant as `problem.params`."""
        backend, device = self.backend(variant.backend), self.device(variant.backend)
        cell = Cell(
            study=study,
            algorithm=algorithm.name,
            case=case,
            backend=variant.backend,
            variant=variant.name,
            size=point.size,
            timing=point.timing,
            width=point.width,
            cores=point.cores,
            params=params or {},
        )
        cost = algorithm.spec.cost(Problem(cell.size, point.width, case, cell.params))
        source_key = (algorithm.folder, variant.backend, variant.file)
        if source_key not in self._sources:
            self._sources[source_key] = algorithm.sources(variant)
        # The host keeps two sets of inputs, the device's copy or the outputs read back, and a reference.
        host_bytes = 3.5 * float(cost.footprint)

        def timed_by(timing: str, runner: str, **more: Any) -> Request:
            clock = (timing == "kernel" and backend.kernel_timer) or HOST_CLOCK
            options: kernel_cell.KernelOptions = {
                "folder": f"{algorithm.folder.parent.name}/{algorithm.folder.name}",
                "file": variant.file,
                "function": variant.function,
                "session": backend.session,
                "candidates": variant.candidates,
                "timer": clock.name,
                "host_bytes": host_bytes,
            }
            return Request(
                cell=replace(cell, timing=timing),
                runner=f"{kernel_cell.__name__}:{runner}",
                device=device,
                needs=("numpy", *backend.needs, *clock.needs),
                sources=self._sources[source_key],
                modules=(backend.session.partition(":")[0],),
                options={**options, **more},
                skip=self._beyond_the_machine(device, cell, cost, host_bytes),
                # Apart by timer too, since a process that has had CUPTI may launch more slowly.
                worker=f"{timing} {point.width} {algorithm.spec.fast_math}" * backend.shares_process,
                needs_room=self._needs_room(device, cost, host_bytes),
            )

        details = {"rung": variant.rung, "rung_order": variant.place} if variant.rung else {}
        request = timed_by(
            point.timing, "measure", details=details, energy=self.config.energy and device == "cuda"
        )
        if not search or len(variant.candidates) < 2:
            return request
        # Both timing modes share one search, so that they time the same kernel.
        timer = backend.kernel_timer
        usable = timer and not any(self.machine[name].missing for name in timer.needs)
        searching = timed_by("kernel" if usable else "external", "search")
        return replace(request, search=replace(searching, cell=replace(searching.cell, study="search")))

    def _needs_room(self, device: str, cost: Cost, host_bytes: float) -> bool:
        details = self.machine[device].details
        of_host = host_bytes / self.machine["cpu"].details["memory_bytes"]
        return (
            max(of_host, cost.footprint / details.get("memory_bytes", float("inf"))) > _SHARE_BESIDE_WORKERS
        )

    def _beyond_the_machine(self, device: str, cell: Cell, cost: Cost, host_bytes: float) -> str:
        details = self.machine[device].details
        if cell.cores and cell.cores > self.cpu_count:
            return f"needs {cell.cores} cores, and this machine has {self.cpu_count}"
        for what, needed, present in (
            ("host memory", host_bytes, self.machine["cpu"].details["memory_bytes"]),
            ("device memory", 1.1 * cost.footprint, details.get("memory_bytes", float("inf"))),
        ):
            if needed > present:
                return (
                    f"needs {needed / 2**30:,.1f} GiB of {what}, and this machine has {present / 2**30:.1f}"
                )
        per_core = cost.flops / 1e9 / (cell.cores or self.cpu_count)
        if (device == "cpu" or details.get("software")) and per_core > self.config.cpu_gflop_per_core:
            return f"one call is {per_core:,.0f} GFLOP a core, above the config's cpu_gflop_per_core"
        return ""
