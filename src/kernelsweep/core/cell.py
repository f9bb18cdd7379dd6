"""What is measured (`Cell`), how it is run (`Job`) and what came of it (`Outcome`)."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NotRequired, TypedDict, TypeVar

from kernelsweep.core.dtypes import FLOATS

AXES = ("study", "algorithm", "case", "backend", "variant", "size", "timing", "width", "cores")

# With the repeat and the device, these tell one shard from every other. Its type is among its job's options.
CELL_FIELDS = (*AXES, "toolchain", "params")

Status = Literal["ok", "wrong", "failed", "skipped"]
Options = TypeVar("Options", bound=Mapping[str, Any], covariant=True)


def _as_one_value(value: object) -> object:
    return "x".join(map(str, value)) if isinstance(value, list) else value


def axes_text(params: Mapping[str, Any]) -> str:
    """Such as `k=32 shape=64x48`."""
    return " ".join(f"{name}={_as_one_value(params[name])}" for name in sorted(params))


def axis_values(cell: Cell, dtype: str) -> dict[str, object]:
    """The axes that a figure can have along x, with the cell's values. A spec's axis keeps its name."""
    own = {name: _as_one_value(value) for name, value in cell.params.items()}
    size, cores, case = (f"sweep's {name}" if name in own else name for name in ("size", "cores", "case"))
    return {size: cell.size, **own, cores: cell.cores, case: cell.case, "dtype": own.get("dtype", dtype)}


@dataclass(frozen=True, kw_only=True)
class Cell:
    """One point of the grid. An axis with no meaning is empty; `params` holds a study's or a spec's own."""

    study: str
    algorithm: str
    case: str = ""
    backend: str
    variant: str = ""
    size: int = 1
    timing: str = "external"
    width: int | None = None
    cores: int | None = None
    params: dict[str, Any] = field(default_factory=dict)
    toolchain: str = ""
    dtype: str = ""  # of a kernel's cell

    @property
    def unusual_dtype(self) -> str:
        """Empty where the width says it all."""
        return "" if self.dtype == FLOATS.get(self.width or 0) else self.dtype

    def label(self) -> str:
        parts = [self.study, self.algorithm, self.case, self.backend, self.variant]
        if self.size != 1 or not self.params:  # else its own axes are all the size that it has
            parts.append(f"n={self.size}")
        parts += [self.timing, f"{self.width}-bit" if self.width else "", self.unusual_dtype]
        parts += [f"cores={self.cores}" if self.cores else ""]
        parts += [
            f"toolchain={self.toolchain}" if self.toolchain else "",
            axes_text(self.params) if self.params else "",
        ]
        return " ".join(part for part in parts if part)


class SamplingRule(TypedDict):
    min_samples: int
    max_samples: int
    budget_s: float
    precision_pct: float


class KernelOptions(TypedDict):
    """The `options` of a job that runs one of an algorithm's variants."""

    folder: str  # from the working copy
    file: str
    function: str
    session: str
    candidates: list[dict[str, Any]]
    timer: str
    host_bytes: float
    details: NotRequired[dict[str, Any]]
    energy: NotRequired[bool]
    cache: NotRequired[str]  # `cold` or `warm`; left out, the spec chooses
    tolerance: NotRequired[dict[str, float]]  # the variant's own `rtol` and `atol`
    toolchain: NotRequired[Mapping[str, Any]]


class Key(TypedDict):
    """All that a result depends on besides its cell. The shard's name ends in a digest of the two."""

    environment: dict[str, str]  # each probe's identity
    packages: dict[str, str]
    variables: dict[str, str]
    sources: dict[str, str]  # the user's files, with their digests
    measuring_code: str
    sampling: SamplingRule
    job: dict[str, Any]  # the runner, its options, the search before it and the reason to skip it


@dataclass(frozen=True, kw_only=True)
class Job(Generic[Options]):
    """A cell with all that its process needs. `shard` and `search` are relative to `results/`.

    Each runner declares its `options` as a `TypedDict`. `details` are those of the device's probe.
    """

    cell: Cell
    repeat: int
    shard: str
    runner: str
    options: Options
    device: str
    device_kind: str
    details: dict[str, Any]
    environment: dict[str, str]
    sources: dict[str, str]
    code: str
    sampling: SamplingRule
    timeout_s: float
    commit: str
    commit_date: str = ""
    search: str = ""
    skip: str = ""
    worker: str = ""  # cells that have the same one may share a process
    isolation: str = "worker"
    is_timed: bool = True  # else nothing watches the machine
    needs_room: bool = False  # it may not fit beside idle workers and shared values
    packages: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def cell_details(self) -> Mapping[str, Any]:
        """Those of its shard's `details` that are known before it runs."""
        return self.options.get("details", {})

    @property
    def is_on_nvidia(self) -> bool:
        """Through CUDA or another API."""
        return self.device_kind == "cuda" or "bus_id" in self.details

    @property
    def computes_on_cpu(self) -> bool:
        """Also through a GPU's API, as with llvmpipe."""
        return self.device_kind == "cpu" or bool(self.details.get("software"))

    @property
    def dtype(self) -> str:
        """That of a kernel's cell."""
        return self.cell.dtype or f"float{self.cell.width}"

    @property
    def key(self) -> Key:
        return {
            "environment": self.environment,
            "packages": self.packages,
            "variables": self.variables,
            "sources": self.sources,
            "measuring_code": self.code,
            "sampling": self.sampling,
            "job": {
                "runner": self.runner,
                "options": self.options,
                "search": self.search,
                "skip": self.skip,
                "isolation": self.isolation,
            },
        }

    def to_json(self) -> str:
        return json.dumps(
            {"shard": self.shard, **vars(self), "cell": vars(self.cell), "label": self.cell.label()}
        )

    @staticmethod
    def from_json(text: str) -> Job:
        fields = json.loads(text)
        del fields["label"]
        return Job(**{**fields, "cell": Cell(**fields["cell"])})


@dataclass(kw_only=True)
class Outcome:
    """What a runner returns. `flops`, `bytes` and `items` are the work of one sample."""

    status: Status = "ok"
    reason: str = ""
    retry: bool = False
    timer: str = ""
    samples_s: list[float] = field(default_factory=list)
    compile_s: float | None = None
    empty_s: float | None = None
    energy_j: float | None = None
    error: float | None = None
    flops: float | None = None
    bytes: float | None = None
    items: float | None = None
    in_cache: bool | None = None
    flags: list[str] = field(default_factory=list)
    tuning: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    artifacts: dict[str, Any] = field(default_factory=dict)  # file name -> bytes
    reads: dict[str, dict[str, str]] = field(default_factory=dict)  # the worker fills it in
    is_process_clean: bool = False  # another cell with the same `Job.worker` may run in this process
