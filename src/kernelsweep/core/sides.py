"""Which cells are subjects and which are baselines, from the keys `subjects` and `baselines`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypedDict

from kernelsweep.core.backend import Backend, Role
from kernelsweep.core.cell import Cell, Job

SIDE_KEYS = ("subjects", "baselines", "baselines_apart", "headline")
PLAIN = "plain"
USUAL_VARIANTS = (PLAIN, "tuned", "library")
NO_SWITCHES = "_no_switches"  # ends the name of a variant's twin, which leaves the compiler's switches alone
# A function's name is the user's own text, such as `a @ b` or `in/out`.
_SELECTOR = re.compile(r"([^/@]+)(?:/(.+?))?(?:@([\w.+-]+))?")

Firsts = dict[str, list[str]]
"""By algorithm, the `backend/variant` on each device that is the baseline of all the others."""


class Traits(TypedDict):
    """What a run records of a back end besides its role, so that it need not be installed."""

    family: str
    launcher: str


def traits_of(backends: Mapping[str, Backend]) -> dict[str, Traits]:
    return {name: Traits(family=each.family, launcher=each.launcher) for name, each in backends.items()}


class Selector(NamedTuple):
    """`name` is a back end's, or else a family's. An empty part stands for any."""

    name: str
    variant: str = ""
    toolchain: str = ""

    @staticmethod
    def parse(text: str) -> "Selector":
        if not (found := _SELECTOR.fullmatch(text)):
            raise ValueError(f"'{text}' is none of family, backend, backend/variant and backend@toolchain")
        return Selector(*found.groups(""))

    def __str__(self) -> str:
        name = f"{self.name}/{self.variant}" if self.variant else self.name
        return f"{name}@{self.toolchain}" if self.toolchain else name


@dataclass(frozen=True)
class Side:
    """Cells with one `name` compete to be its fastest. Subjects are reported by `rank`, the lowest first."""

    role: Role
    name: str
    rank: tuple[int, bool]


class Sides:
    def __init__(
        self,
        config: Mapping[str, Any],
        roles: Mapping[str, Role],
        traits: Mapping[str, Traits],
        firsts: Firsts,
    ) -> None:
        self.subjects, self.baselines, leading = (
            [Selector.parse(text) for text in config.get(key, ())]
            for key in ("subjects", "baselines", "headline")
        )
        self.apart: bool = config.get("baselines_apart", False)
        self._leading, self._roles, self._traits = self.subjects or leading, roles, traits
        self.firsts, self._selected = firsts, cache(self._select)

    def traits(self, backend: str) -> Traits:
        return self._traits.get(backend) or Traits(family=backend, launcher=Backend.launcher)

    def matches(self, selector: Selector, role: Role, built: Selector) -> bool:
        """As a baseline, a back end also stands for its family, which may hold it under another launcher."""
        is_family = role == "baseline" or selector.name not in self._traits
        family = self.traits(built.name)["family"] if is_family else built.name
        if selector.name not in (built.name, family):
            return False
        variant = built.variant.lower()
        if f"{selector.variant}@{selector.toolchain}" == variant:  # a function called `a@b`
            return True
        return selector.variant in ("", variant) and selector.toolchain in ("", built.toolchain)

    def _select(self, backend: str, variant: str, toolchain: str) -> Side | None:
        """The narrowest selector decides, and a subject's before a baseline's. A default takes the rest."""
        built = Selector(backend, variant, toolchain)
        given: dict[Role, Sequence[Selector]] = {"subject": self.subjects, "baseline": self.baselines}
        found = [(role, each) for role in given for each in given[role] if self.matches(each, role, built)]
        if not found and (usual := self._roles.get(backend)) and not given[usual]:
            found = [(usual, Selector(backend))]
        if not found:
            return None
        role, selector = max(
            found, key=lambda pair: (bool(pair[1].variant) + bool(pair[1].toolchain), pair[1].name == backend)
        )
        name = Selector(backend, variant if selector.variant else "", toolchain)
        return Side(role, str(name), self._rank(built))

    def _rank(self, built: Selector) -> tuple[int, bool]:
        ranks = (place for place, each in enumerate(self._leading) if self.matches(each, "subject", built))
        return next(ranks, len(self._leading)), self.traits(built.name)["launcher"] != Backend.launcher

    def of(self, cell: Cell) -> Side | None:
        if cell.algorithm not in self.firsts:
            return self._selected(cell.backend, cell.variant, cell.toolchain)
        built = Selector(cell.backend, cell.variant)
        if str(built) in self.firsts[cell.algorithm]:
            return Side("baseline", str(built), self._rank(built))
        return Side("subject", cell.backend, self._rank(built))

    def role(self, cell: Cell) -> Role | None:
        side = self.of(cell)
        return side.role if side else None

    def can_divide(self, subject: str, baseline: str, timing: str) -> bool:
        """By their back ends. The host's clock includes what launches a call, so that must be the same."""
        return timing == "kernel" or self.traits(subject)["launcher"] == self.traits(baseline)["launcher"]


def first_implementations(jobs: Iterable[Job], traits: Mapping[str, Traits]) -> Firsts:
    """For each benchmark of ordinary functions, and for every algorithm of a grid of libraries alone."""
    families: dict[str, set[str]] = {}
    on_devices: dict[str, dict[str, str]] = {}
    for job in jobs:
        cell = job.cell
        families.setdefault(cell.algorithm, set()).add(traits[cell.backend]["family"])
        on_devices.setdefault(cell.algorithm, {}).setdefault(job.device, f"{cell.backend}/{cell.variant}")
    has_only_libraries = all(own <= {"library", "function"} for own in families.values())
    return {
        algorithm: list(firsts.values())
        for algorithm, firsts in on_devices.items()
        if has_only_libraries or families[algorithm] == {"function"}
    }
