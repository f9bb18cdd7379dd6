"""The config's schema, and the types that a study's `Settings` builds on."""

import re
import shlex
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.cell import Cell
from kernelsweep.core.dtypes import C_TYPES
from kernelsweep.core.errors import unknown_name
from kernelsweep.core.figure_settings import FigureSettings
from kernelsweep.core.sides import Selector
from kernelsweep.planning.figures import installed_font, labels_by_slug, read_style
from kernelsweep.planning.typed import refuse_ambiguous

Item = TypeVar("Item")
_SUFFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_LARGEST = 2**48
WIDTHS = (8, 16, 32, 64)
_MOST_POINTS_AN_INCH = 3.2
_RESERVED_RUN_NAMES = ("shards", "searches", "logs", "set-aside", "published")


def parse_count(value: object) -> int:
    """A whole number from 1 up, typed as 1048576, 1e6, 2^20 or 1Mi."""
    text, number = str(value).strip().lower().replace("_", ""), None
    refuse_ambiguous(text)
    if re.fullmatch(r"\d{1,3}\.\d{3}", text):
        raise ValueError(f"'{value}' is ambiguous; write a whole number with no point between its thousands")
    if power := re.fullmatch(r"(\d{1,6}) *(?:\^|\*\*) *(\d{1,2})", text):
        number = Decimal(int(power[1]) ** int(power[2]))
    elif scaled := re.fullmatch(r"([-+]?\d+\.?\d*(?:e[-+]?\d{1,2})?) *([kmg]i?)?", text):
        number = Decimal(scaled[1]) * _SUFFIXES[scaled[2] or ""]
    if number is None or number != int(number):
        raise ValueError(f"'{value}' is not a whole number such as 1048576, 1e6, 2^20 or 1Mi")
    if not 1 <= number <= _LARGEST:
        raise ValueError(f"{value} is out of range; it must be at least 1 and at most 2^48")
    return int(number)


def _choose(kind: str, valid: Iterable[Any], value: Any) -> Any:
    by_text = {str(choice).lower(): choice for choice in valid}
    if str(value).strip().lower() not in by_text:
        raise ValueError(unknown_name(kind, value, by_text))
    return by_text[str(value).strip().lower()]


def one_of(kind: str, valid: Iterable[Any]) -> BeforeValidator:
    """Accepts one of `valid` in any letter case, and suggests the nearest otherwise."""
    choices = list(valid)
    return BeforeValidator(lambda value: _choose(kind, choices, value))


def _a_backend(*also: str) -> BeforeValidator:
    # Looked up late: a module that describes a back end may import this one for its study's settings.
    return BeforeValidator(lambda value: _choose("back end", [*also, *all_backends()], value))


def _as_list(value: object) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _sorted_set(values: list[Any]) -> list[Any]:
    return sorted(set(values), key=lambda value: (isinstance(value, str), value))


def _in_order_once(values: list[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def _selector(text: str) -> str:
    """The grid checks its variant and its toolchain."""
    backends, name = all_backends(), Selector.parse(text).name
    if name not in (valid := {*backends, *(each.family for each in backends.values())}):
        raise ValueError(f"{unknown_name('family or back end', name, valid)}; a variant is <back end>/<name>")
    return text


def _words(value: object) -> list[str]:
    """A list holds one argument an item; a lone text is split as a shell would."""
    return shlex.split(value) if isinstance(value, str) else list(map(str, _as_list(value)))


def _count_or_all(value: object) -> int | str:
    return "all" if str(value).lower() == "all" else parse_count(value)


Count = Annotated[int, BeforeValidator(parse_count)]
Name = Annotated[str, BeforeValidator(lambda value: str(value if value is not None else "").strip().lower())]
Values = Annotated[list[Item], BeforeValidator(_as_list), AfterValidator(_sorted_set)]
"""An axis: a lone value counts as a list, and duplicates and order change nothing."""

Timing = Annotated[str, one_of("timing mode", ("external", "kernel"))]
Width = Annotated[int, one_of("width", WIDTHS)]
Selectors = Annotated[
    list[Annotated[Name, AfterValidator(_selector)]],
    BeforeValidator(_as_list),
    AfterValidator(_in_order_once),
]
Words = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_words)]
Cores = Annotated[int | str, BeforeValidator(_count_or_all)]


class Section(BaseModel):
    """A group of keys, in any letter case. An unknown one is refused with the nearest valid name."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: object) -> object:
        if not isinstance(values, dict):
            return values
        values = {str(key).lower(): value for key, value in values.items()}
        if unknown := values.keys() - cls.model_fields.keys():
            raise ValueError(unknown_name("key", min(unknown), cls.model_fields))
        return values


class SpotChecks(Section):
    """Axis values that are run at a few sizes only, and never crossed with each other."""

    algorithms: Values[Name] = []  # those that get spot checks; empty for all
    backends: Values[Annotated[str, _a_backend()]] = []
    timing: Values[Timing] = []
    widths: Values[Width] = []
    cores: Values[Count] = []
    size_count: Count = 1
    width_sizes: dict[Name, Values[Count]] = {}  # by algorithm: which of its sizes the `widths` get instead


class CellFilter(Section):
    """The cells that have one value of each list. An empty list allows every value."""

    studies: Values[Name] = []
    algorithms: Values[Name] = []
    backends: Values[Annotated[str, _a_backend()]] = []
    timing: Values[Timing] = []
    widths: Values[Width] = []
    dtypes: Values[Annotated[str, one_of("type", C_TYPES)]] = []

    def includes(self, cell: Cell) -> bool:
        axes: list[tuple[object, Sequence[object]]] = [
            (cell.study, self.studies),
            (cell.algorithm.lower(), self.algorithms),
            (cell.backend, self.backends),
            (cell.timing, self.timing),
            (cell.width, self.widths),
            (cell.dtype, self.dtypes),
        ]
        return all(value in allowed for value, allowed in axes if allowed)


Filters = Annotated[list[CellFilter], BeforeValidator(_as_list)]


class SamplingSettings(Section):
    min_samples: Annotated[int, Field(ge=3)] = 10
    max_samples: Annotated[int, Field(ge=3)] = 500
    budget_s: Annotated[float, Field(gt=0)] = 0.5
    precision_pct: Annotated[float, Field(ge=0)] = 1.0

    @model_validator(mode="after")
    def _ordered(self) -> "SamplingSettings":
        if self.min_samples > self.max_samples:
            raise ValueError("min_samples is above max_samples")
        return self


class ToolchainSettings(Section):
    cc: Words = []  # left empty, `CC` or cc
    flags: Words = []
    libs: Words = []


class Figures(Section):
    """How figures look. No cell's key holds any of this."""

    width_in: Annotated[float, Field(ge=2.5, le=30)] = FigureSettings.width_in
    font: Annotated[str, AfterValidator(installed_font)] = FigureSettings.font
    font_size: Annotated[float, Field(ge=4, le=36)] = FigureSettings.font_size
    titles: bool = FigureSettings.titles
    x: str = FigureSettings.x
    algorithms: Annotated[list[Name], BeforeValidator(_as_list), AfterValidator(_in_order_once)] = []
    labels: Annotated[dict[str, str], BeforeValidator(labels_by_slug)] = {}
    style: Annotated[dict[str, str], BeforeValidator(read_style)] = {}

    @model_validator(mode="after")
    def _has_room(self) -> "Figures":
        if self.font_size > _MOST_POINTS_AN_INCH * self.width_in:
            most = _MOST_POINTS_AN_INCH * self.width_in
            raise ValueError(
                f"at width_in {self.width_in:g}, a font_size above {most:.3g} leaves no room to plot"
            )
        return self


class Config(Section):
    """The keys that all studies share. Each study's `settings` are added under the study's name."""

    run: Annotated[str, BeforeValidator(lambda name: "" if name is None else str(name))]
    studies: Values[Name]
    algorithms: Values[Name]
    backends: Values[Annotated[str, _a_backend("all")]]
    timing: Values[Timing]
    widths: Values[Annotated[int | str, one_of("width", (*WIDTHS, "all"))]]
    dtypes: Values[Annotated[str, one_of("type", (*C_TYPES, "all"))]] = []
    cores: Values[Cores]
    preset: Annotated[Literal["smoke", "default", "paper"], one_of("preset", ("smoke", "default", "paper"))]
    sizes: dict[Name, Values[Count]] = {}
    cases: dict[Name, Values[Name]] = {}
    axes: dict[Name, dict[Name, Annotated[list[Any], BeforeValidator(_as_list)]]] = {}
    toolchains: dict[Name, ToolchainSettings] = {}
    subjects: Selectors = []
    baselines: Selectors = []
    baselines_apart: bool = False
    headline: Selectors = []
    spot_checks: SpotChecks = SpotChecks()
    exclude: Filters = []
    search: Annotated[str, one_of("search mode", ("none", "large", "all"))] = "none"
    no_switches: Annotated[str, one_of("choice of sizes", ("none", "large", "all"))] = "none"
    repeats: Count = 1
    repeat_only: Filters = []
    imports: Values[Annotated[str, BeforeValidator(str)]] = []
    pack: Values[Annotated[str, BeforeValidator(str)]] = []
    sampling: SamplingSettings = SamplingSettings()
    isolation: Annotated[str, one_of("isolation", ("worker", "process"))] = "worker"
    cache: Annotated[str, one_of("cache", ("spec", "cold", "warm"))] = "spec"
    timeout_s: Annotated[float, Field(gt=0, le=1e6)] = 300
    cpu_gflop_per_core: Annotated[float, Field(gt=0)] = 100
    energy: bool = True
    figures: Figures = Figures()

    @field_validator("toolchains", mode="before")
    @classmethod
    def _named_sections(cls, toolchains: Any) -> Any:
        """Null drops one that a sweep's file has, or all."""
        if isinstance(toolchains := toolchains or {}, dict):
            toolchains = {name: each for name, each in toolchains.items() if each is not None}
        if not isinstance(toolchains, dict) or not all(
            isinstance(each, dict) for each in toolchains.values()
        ):
            raise ValueError("the form is toolchains.<name>.cc=gcc, and likewise .flags and .libs")
        for name in toolchains:
            if not re.fullmatch(r"\w[\w+-]{0,39}", name, re.ASCII):
                raise ValueError(f"'{name}' cannot name a toolchain: use up to 40 letters, digits and _+-")
        return toolchains

    @field_validator("axes", mode="before")
    @classmethod
    def _axes_by_algorithm(cls, axes: object) -> object:
        if not isinstance(axes, dict) or not all(isinstance(each, dict) for each in axes.values()):
            raise ValueError("the form is axes.<algorithm>.<name>=[...]")
        return axes

    @field_validator("run")
    @classmethod
    def _plain_folder_name(cls, name: str) -> str:
        if not name:
            raise ValueError("it is empty; give a name, or leave the key out for the sweep's")
        if not re.fullmatch(r"\w[\w .+-]{0,99}", name) or name.endswith(".tar.gz"):
            raise ValueError(f"'{name}' must be a plain folder name: letters, digits, spaces and ._+-")
        if name.lower() in _RESERVED_RUN_NAMES:
            raise ValueError(f"results/{name} is kept for kernelsweep's own use; pick another name")
        return name
