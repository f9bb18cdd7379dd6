"""What a study expands: the config's axes on this machine, and the `Request` it yields for each cell."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import Backend, Variant
from kernelsweep.core.cell import Cell, KernelOptions
from kernelsweep.core.dtypes import FLOATS, width_of
from kernelsweep.core.errors import UserError, say, unknown_name
from kernelsweep.core.files import KERNELS
from kernelsweep.core.request import Request, Sources
from kernelsweep.core.spec import Cost
from kernelsweep.core.text import listed
from kernelsweep.machine.facts import Machine
from kernelsweep.planning.algorithms import Algorithm, find_algorithms
from kernelsweep.planning.axes import Axes
from kernelsweep.planning.capacity import Capacity, host_bytes
from kernelsweep.planning.schema import Config
from kernelsweep.planning.toolchains import find_toolchain, say_ignored_variables
from kernelsweep.toolchain import c_compiler

MAX_CELLS = 100_000
_KERNEL_RUNNERS = "kernelsweep.workers.kernel_cell"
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
    dtype: str
    cores: int | None
    spot: bool = False  # a spot check of another width, core count or back end
    spot_timing: bool = False


def spread(sizes: Sequence[int], count: int) -> list[int]:
    """The largest, and further ones at even steps down to the smallest."""
    count = min(count, len(sizes))
    step = (len(sizes) - 1) / max(count - 1, 1)
    return [sizes[-1 - round(step * place)] for place in reversed(range(count))]


def _spot_values(selected: Iterable[object], spot_checked: Iterable[object]) -> set[object]:
    """An axis has spot checks only if some value is left that runs in full."""
    spots = set(spot_checked)
    return spots if set(selected) - spots else set()


def _worker_group(backend: Backend, cell: Cell, algorithm: Algorithm) -> str:
    """Cells of one back end and group may follow each other in a process. Empty if the cell needs its own."""
    if not backend.shares_process:
        return ""
    timers = "both" if backend.shares_across_timers else cell.timing
    return timers if backend.shares_across_types else f"{timers} {cell.dtype} {algorithm.spec.fast_math}"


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
            ("algorithms", set(config.algorithms) - {"all"}),
            ("sizes", config.sizes),
            ("cases", config.cases),
            ("axes", config.axes),
        ):
            if unknown := set(names) - self.suite.keys():
                raise UserError(f"config key {key}: {unknown_name('algorithm', min(unknown), self.suite)}")
        # No error: a working copy may well have deleted an algorithm that a shipped sweep lists.
        for key in ("algorithms", "width_sizes"):
            for name in set(getattr(config.spot_checks, key)) - self.suite.keys():
                say(f"config key spot_checks.{key}: {unknown_name('algorithm', name, self.suite)}")
        self.algorithms = [
            each for name, each in self.suite.items() if {name, "all"} & set(config.algorithms)
        ]
        self._sources: dict[tuple[Any, ...], Sources] = {}
        self._costs: dict[tuple[Any, ...], Cost] = {}
        self.axes, self.dtypes = cache(self._read_axes), cache(self._choose_dtypes)
        self._capacity = cache(lambda device: Capacity(machine, device, config.cpu_gflop_per_core))
        self._host_timed = cache(self._find_host_timed)
        for name in config.axes:
            self.axes(self.suite[name])
        self._refuse_unoffered_types()
        self._toolchains = {
            name: find_toolchain(name, each) for name, each in sorted(config.toolchains.items())
        }
        if any(all_backends()[name].takes_toolchains for name in self.backends):
            say_ignored_variables()

    def _refuse_unoffered_types(self) -> None:
        config = self.config
        if config.dtypes:
            key, kind, unusual = "dtypes", "type", {*config.dtypes} - {*FLOATS.values(), "all"}
        else:
            key, kind, unusual = "widths", "width", {*map(str, config.widths)} - {*map(str, FLOATS), "all"}
        if not unusual:
            return
        names = {*FLOATS.values(), *(name for each in self.algorithms for name in self._offered(each))}
        offered = names if config.dtypes else {str(width_of(name)) for name in names}
        if unoffered := unusual - offered:
            raise UserError(
                f"config key {key}: {unknown_name(kind, min(unoffered), offered)}; "
                "no selected algorithm has it among its spec's DTYPES"
            )

    def _offered(self, algorithm: Algorithm) -> list[str]:
        if not algorithm.is_one_file:
            return list(algorithm.spec.dtypes)
        placements = algorithm.placements.at(self.axes(algorithm).points)
        return list(dict.fromkeys(each.dtype for each in placements))

    def _is_selected(self, dtype: str) -> bool:
        if self.config.dtypes:
            return bool({dtype, "all"} & set(self.config.dtypes))
        return bool({width_of(dtype), "all"} & set(self.config.widths))

    def _choose_dtypes(self, algorithm: Algorithm) -> list[str]:
        """The sweeps name the floats' widths, which must not leave out an algorithm that has neither."""
        config, offered = self.config, self._offered(algorithm)
        has_usual_widths = config.widths and FLOATS.keys() >= set(config.widths)
        lacks_them = not FLOATS.keys() & map(width_of, offered)
        if not config.dtypes and (algorithm.is_one_file or (has_usual_widths and lacks_them)):
            return offered
        chosen = [name for name in offered if self._is_selected(name)]
        key, selected = ("dtypes", config.dtypes) if config.dtypes else ("widths", config.widths)
        if selected and not chosen:
            say(
                f"{algorithm.name} is left out: it has {listed(offered)}, "
                f"and the key `{key}` selects {listed(selected)}"
            )
        return chosen

    def _read_axes(self, algorithm: Algorithm) -> Axes:
        return Axes(
            algorithm, self.config.axes.get(algorithm.name.lower(), {}), self.config.preset, MAX_CELLS
        )

    def toolchains(self, backend: str) -> list[str]:
        """By name; the empty one is the system's compiler, or none at all."""
        return [*self._toolchains] if self._toolchains and self.backend(backend).takes_toolchains else [""]

    def settings(self, study: str) -> Any:
        """The study's section of the config, as its `settings` model."""
        return getattr(self.config, study)

    def study_kernels(self, name: str) -> Algorithm:
        """The plug-in `kernels/_<name>`, which belongs to a study."""
        return Algorithm(self.kernels / f"_{name}")

    def _read_preset(self, algorithm: Algorithm) -> list[int]:
        preset, sizes, path = self.config.preset, algorithm.spec.sizes, algorithm.file
        named = self.config.sizes.get(algorithm.name.lower())
        if not algorithm.spec.has_size:
            return [1]
        if sizes is None:
            if named is None:
                usual = ", ".join(f"{size:,}" for size in _DEFAULT_SIZES[preset])
                say(f"{path} has no SIZES, so it runs at {usual}")
            return _DEFAULT_SIZES[preset]
        if preset not in sizes and named is None:
            raise UserError(f"{path}: SIZES has no '{preset}'; add it, or set the key sizes.{algorithm.name}")
        return sizes.get(preset) or named or [1]

    def sizes(self, algorithm: Algorithm) -> list[int]:
        name, smallest = algorithm.name.lower(), algorithm.spec.min_size
        if name in self.config.sizes and not algorithm.spec.has_size:
            axes = listed(f"axes.{name}.{axis}" for axis in algorithm.spec.preset_axes)
            raise UserError(f"config key sizes.{name}: {algorithm.name} has no size; set {axes}")
        sizes = self.config.sizes[name] if name in self.config.sizes else self._preset_sizes(algorithm)
        if sizes and sizes[0] < smallest:
            where = f"config key sizes.{name}" if name in self.config.sizes else algorithm.file
            raise UserError(f"{where}: {sizes[0]} is below the smallest size, {smallest}")
        return sizes

    def cases(self, algorithm: Algorithm) -> list[str]:
        name = algorithm.name.lower()
        valid = [*algorithm.spec.cases, *algorithm.spec.intensity_cases]
        cases = self.config.cases.get(name, list(algorithm.spec.cases))
        if unknown := set(cases) - set(valid):
            raise UserError(f"config key cases.{name}: {unknown_name('case', min(unknown), valid)}")
        return cases

    def variants(self, algorithm: Algorithm, backends: Iterable[str] | None = None) -> list[Variant]:
        """The algorithm's variants on these back ends; left out, on the selected ones."""
        # A study's own kernels run only on the back ends that they name.
        is_of_suite = algorithm in self.suite.values()
        runners = [all_backends()[name] for name in (self.backends if backends is None else backends)]
        own = (
            algorithm.functions_at(self.axes(algorithm).points)
            if algorithm.is_one_file
            else algorithm.variants
        )
        return [
            replace(variant, backend=each.name)
            for variant in own
            for each in runners
            if variant.backend == each.name or (variant.backend == each.variants_of and is_of_suite)
        ]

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

    def _width_sizes(self, algorithm: Algorithm) -> set[int]:
        """Empty unless some are among its sizes, which an override may have replaced."""
        named = self.config.spot_checks.width_sizes.get(algorithm.name.lower(), [])
        return set(named) & set(self.sizes(algorithm)) if named else set()

    def points(
        self,
        backend: str,
        sizes: Sequence[int],
        dtypes: Sequence[str] | None = None,
        width_sizes: Collection[int] = (),
    ) -> Iterator[Point]:
        """The product of the axes that apply to `backend`, thinned by the config's spot checks.

        Left out, `dtypes` are the selected ones of float32 and float64, or else the first.
        A spot-checked width keeps to `width_sizes`, if there are any.
        """
        config, device = self.config, self.device(backend)
        if dtypes is None:
            dtypes = [name for name in FLOATS.values() if self._is_selected(name)]
            if not dtypes and (config.widths or config.dtypes):
                dtypes = ["float32"]
        timings = [
            timing for timing in config.timing if timing == "external" or self.has_kernel_timer(backend)
        ]
        core_counts: Sequence[int | None] = self.core_counts if device == "cpu" else [None]

        spot_backend = backend in _spot_values(self.backends, config.spot_checks.backends)
        # A back end that is only spot-checked needs both timers: only `external` compares across APIs.
        usable = config.timing if any(map(self.has_kernel_timer, self.backends)) else timings
        spot_timings = set() if spot_backend else _spot_values(usable, config.spot_checks.timing)
        spot_widths = _spot_values(map(width_of, dtypes), config.spot_checks.widths)
        spot_cores = _spot_values(core_counts, config.spot_checks.cores)
        is_software = self._capacity(device).is_software
        spot_sizes = sizes[:1] if is_software else spread(sizes, config.spot_checks.size_count)
        for timing, dtype, cores in itertools.product(timings, dtypes, core_counts):
            width = width_of(dtype)
            reshaped = width in spot_widths or cores in spot_cores
            spots = spot_backend + (timing in spot_timings) + (width in spot_widths) + (cores in spot_cores)
            if spots > 1:
                continue
            if spots == 0:
                chosen = sizes
            elif width_sizes and width in spot_widths and not is_software:
                chosen = [size for size in sizes if size in width_sizes]
            else:
                chosen = spot_sizes
            for size in chosen:
                yield Point(size, timing, dtype, cores, reshaped or spot_backend, timing in spot_timings)

    def _find_host_timed(self, algorithm: Algorithm) -> set[str]:
        """The devices on which a back end that runs in full has no kernel timer."""
        rivals = {variant.backend for variant in self.variants(algorithm)} - {
            *self.config.spot_checks.backends
        }
        return {self.device(rival) for rival in rivals if not self.has_kernel_timer(rival)}

    def _is_wanted(self, algorithm: Algorithm, backend: str, point: Point) -> bool:
        """Spot checks may be kept to a few of the suite's algorithms."""
        name, chosen = algorithm.name.lower(), self.config.spot_checks.algorithms
        if not chosen or name in chosen or name not in self.suite:
            return True
        if point.spot_timing:  # the only timer under which NumPy can be a baseline
            return self.device(backend) in self._host_timed(algorithm)
        return not point.spot

    def kernel_requests(
        self,
        study: str,
        algorithm: Algorithm,
        variants: Iterable[Variant],
        cases: Sequence[str],
        sizes: Sequence[int],
        *,
        spot_checks: bool = True,
    ) -> Iterator[Request]:
        """The product of these, the toolchains and the spec's axes, searched where the config says so."""
        if algorithm.is_one_file:
            yield from self._function_requests(study, algorithm, variants)
            return
        large, width_sizes = self._preset_sizes(algorithm)[-1], self._width_sizes(algorithm)
        for variant in variants:
            for case, point in itertools.product(
                cases, self.points(variant.backend, sizes, self.dtypes(algorithm), width_sizes)
            ):
                if not spot_checks and (point.spot or point.spot_timing):
                    continue
                if variant.handles(case, point.dtype) and self._is_wanted(algorithm, variant.backend, point):
                    basic = case in algorithm.spec.cases and not point.spot
                    search = self.config.search == "all" or (
                        self.config.search == "large" and basic and point.size >= large
                    )
                    yield from self.point_requests(study, algorithm, variant, case, point, search=search)

    def _function_requests(
        self, study: str, algorithm: Algorithm, variants: Iterable[Variant]
    ) -> Iterator[Request]:
        """A benchmark's inputs settle its sizes and types, and no spot check thins it."""
        full = [count for count in self.core_counts if count not in self.config.spot_checks.cores]
        points = self.axes(algorithm).points
        placed = zip(points, algorithm.placements.at(points), strict=True)
        for variant, (params, placement) in itertools.product(variants, placed):
            runs_here = variant.backend == placement.backend_of(variant.name)
            if not runs_here or placement.dtype not in self.dtypes(algorithm):
                continue
            on_cpu = self.device(variant.backend) == "cpu"
            timings = ["external"] if on_cpu else algorithm.benchmark.timings or self.config.timing
            core_counts: Sequence[int | None] = (full or self.core_counts) if on_cpu else [None]
            for timing, cores in itertools.product(timings, core_counts):
                point = Point(1, timing, placement.dtype, cores)
                yield self.kernel_request(study, algorithm, variant, "", point, params=params)

    def point_requests(
        self, study: str, algorithm: Algorithm, variant: Variant, case: str, point: Point, *, search: bool
    ) -> Iterator[Request]:
        """One for each toolchain and each value of the spec's axes."""
        for params in self.axes(algorithm).points:
            for toolchain in self.toolchains(variant.backend):
                yield self.kernel_request(
                    study, algorithm, variant, case, point, search=search, params=params, toolchain=toolchain
                )

    def _sources_of(self, algorithm: Algorithm, variant: Variant, cell: Cell, values: str) -> Sources:
        """A file that an axis names counts for that value's cells alone."""
        key = (algorithm, variant.backend, variant.file, values if algorithm.spec.axes else "")
        if key not in self._sources:
            own = algorithm.sources(variant)
            named = self.axes(algorithm).files(cell.params) if algorithm.spec.axes else ()
            self._sources[key] = replace(own, files=(*own.files, *named))
        return self._sources[key]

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
        toolchain: str = "",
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
            width=width_of(point.dtype),
            dtype=point.dtype,
            cores=point.cores,
            params=params or {},
            toolchain=toolchain,
        )
        values = repr(params) if params else ""
        if (problem := (algorithm, cell.size, cell.dtype, case, values)) not in self._costs:
            self._costs[problem] = algorithm.spec.cost(algorithm.spec.problem(cell))
        cost, sources = self._costs[problem], self._sources_of(algorithm, variant, cell, values)
        needs = [name for name in backend.needs if not (toolchain and name == c_compiler.PROBE)]
        capacity = self._capacity(device)

        def run_by(runner: str, **more: Any) -> Request:
            clock = backend.clock(point.timing)
            options: KernelOptions = {
                "folder": f"{algorithm.folder.parent.name}/{algorithm.folder.name}",
                "file": variant.file,
                "function": variant.function,
                "session": backend.session,
                "candidates": variant.candidates,
                "timer": clock.name,
                "host_bytes": host_bytes(cost),
            }
            if toolchain:
                options["toolchain"] = self._toolchains[toolchain]
            if variant.tolerance:
                options["tolerance"] = variant.tolerance
            if self.config.cache != "spec" and algorithm in self.suite.values():
                options["cache"] = self.config.cache
            elif algorithm.is_one_file and algorithm.benchmark.cache:
                options["cache"] = algorithm.benchmark.cache
            return Request(
                cell=cell,
                runner=f"{_KERNEL_RUNNERS}:{runner}",
                device=device,
                needs=("numpy", *needs, *clock.needs),
                sources=sources,
                axis_values=values if algorithm.spec.axes else "",
                modules=(backend.session.partition(":")[0],),
                options={**options, **more},
                skip=capacity.why_too_large(cell, algorithm.spec, cost),
                worker=_worker_group(backend, cell, algorithm),
                needs_room=capacity.needs_room(cost),
            )

        of_type = {"dtype": cell.dtype} if cell.unusual_dtype else {}
        details: dict[str, Any] = dict(of_type)
        if variant.rung:
            details |= {"rung": variant.rung, "rung_order": variant.place}
        if cost.matrix_product:
            details["matrix_product"] = True
        request = run_by("measure", details=details, energy=self.config.energy and device == "cuda")
        if not search or len(variant.candidates) < 2:
            return request
        searching = run_by("search", details=of_type)
        return replace(request, search=replace(searching, cell=replace(searching.cell, study="search")))
