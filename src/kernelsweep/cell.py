"""What is measured (`Cell`), how it is run (`Job`) and what came of it (`Outcome`)."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

AXES = ("study", "algorithm", "case", "backend", "variant", "size", "timing", "width", "cores")


@dataclass(frozen=True, kw_only=True)
class Cell:
    """One point of the grid. An axis with no meaning is empty; `params` holds a study's further axes."""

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

    def label(self) -> str:
        parts = [self.study, self.algorithm, self.case, self.backend, self.variant, f"n={self.size}"]
        parts += [self.timing, f"{self.width}-bit" if self.width else ""]
        parts += [f"cores={self.cores}" if self.cores else ""]
        return " ".join(part for part in parts if part)


@dataclass(frozen=True, kw_only=True)
class Job:
    """A cell with all that its process needs. `shard` and `search` are relative to `results/`."""

    cell: Cell
    repeat: int
    shard: str
    runner: str
    options: dict[str, Any]
    device: str
    device_kind: str
    details: dict[str, Any]
    environment: dict[str, str]
    sources: dict[str, str]
    code: str
    sampling: dict[str, Any]
    timeout_s: float
    commit: str
    search: str = ""
    skip: str = ""

    def to_json(self) -> str:
        return json.dumps({"shard": self.shard, **vars(self), "cell": vars(self.cell)})

    @staticmethod
    def from_json(text: str) -> Job:
        fields = json.loads(text)
        return Job(**{**fields, "cell": Cell(**fields["cell"])})


@dataclass(kw_only=True)
class Outcome:
    """What a runner returns. `flops`, `bytes` and `items` are the work of one sample."""

    status: str = "ok"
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
