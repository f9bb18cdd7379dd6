"""Checks `subjects` and `baselines` before anything is measured, and says why cells give no ratio."""

from collections.abc import Iterable, Iterator, Sequence

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import Role
from kernelsweep.core.cell import Cell
from kernelsweep.core.errors import UserError, say, unknown_name
from kernelsweep.core.sides import SIDE_KEYS, Selector, Sides, traits_of
from kernelsweep.core.text import listed
from kernelsweep.planning.algorithms import Algorithm
from kernelsweep.planning.grid import Grid


class Question:
    def __init__(self, grid: Grid) -> None:
        roles = {name: backend.role for name, backend in all_backends().items()}
        self._grid = grid
        self._sides = Sides(
            grid.config.model_dump(include=set(SIDE_KEYS)), roles, traits_of(all_backends()), {}
        )
        self._given: dict[Role, list[Selector]] = {
            "subject": self._sides.subjects,
            "baseline": self._sides.baselines,
        }
        if in_both := set(self._sides.subjects) & set(self._sides.baselines):
            raise UserError(
                f"config keys subjects and baselines: '{min(in_both)}' is in both, but can be one side only"
            )
        for role, selectors in self._given.items():
            for selector in selectors:
                self._refuse_unknown(role, selector)

    def _variants(self, role: Role, name: str, algorithms: Iterable[Algorithm]) -> Iterator[str]:
        backends = [
            each for each in all_backends() if self._sides.matches(Selector(name), role, Selector(each))
        ]
        for algorithm in algorithms:
            yield from (variant.name.lower() for variant in self._grid.variants(algorithm, backends))

    def _refuse_unknown(self, role: Role, selector: Selector) -> None:
        start, toolchains = f"config key {role}s: '{selector}'", self._grid.config.toolchains
        if selector.toolchain and not toolchains:
            raise UserError(
                f"{start} names a toolchain, but there is none; set toolchains.{selector.toolchain}.cc"
            )
        if selector.toolchain and selector.toolchain not in toolchains:
            raise UserError(f"{start} has an {unknown_name('toolchain', selector.toolchain, toolchains)}")
        selected, suite = (
            self._variants(role, selector.name, each)
            for each in (self._grid.algorithms, self._grid.suite.values())
        )
        # Another algorithm's variant is no mistake: a sweep's file may be run for some of its algorithms.
        if (
            selector.variant
            and selector.variant not in (valid := set(selected))
            and selector.variant not in suite
        ):
            raise UserError(f"{start} has an {unknown_name('variant', selector.variant, valid)}")

    def refuse_idle_sides(self, planned: Iterable[tuple[str, str, str]]) -> None:
        """`planned` has the back end, variant and toolchain of the grid's cells."""
        built = {Selector(*each) for each in planned}
        for role, selectors in self._given.items() if built else ():
            idle = [
                each for each in selectors if not any(self._sides.matches(each, role, one) for one in built)
            ]
            if selectors and idle == selectors:
                raise UserError(
                    f"config key {role}s: no cell of this grid matches {', '.join(map(str, idle))}; "
                    f"see algorithms, backends and timing (valid: {', '.join(sorted(map(str, built)))})"
                )
            for selector in idle:
                say(f"config key {role}s: no cell of this grid matches {selector}")


def has_a_ratio(cells: Sequence[Cell], sides: Sides) -> bool:
    """`cells` do the same work on one device, under one timing mode."""
    subjects, baselines = (
        {cell.backend for cell in cells if sides.role(cell) == role} for role in ("subject", "baseline")
    )
    return any(sides.can_divide(one, other, cells[0].timing) for one in subjects for other in baselines)


def why_no_ratio(cells: Iterable[Cell], sides: Sides) -> str:
    by_build = {Selector(cell.backend, cell.variant, cell.toolchain): cell for cell in cells}
    roles = {build: sides.role(by_build[build]) for build in sorted(by_build)}
    if not roles:
        return "no kernel was measured successfully"
    for role in ("subject", "baseline"):
        if role not in roles.values():
            first, *others = roles
            hint = (
                f"; name the two sides, as in subjects=[{first}] baselines=[{others[-1]}]" if others else ""
            )
            return f"there is no {role} among {listed(roles)}{hint}"
    return "no subject has a baseline on its device with the same work, timer, launcher, width and cores"
