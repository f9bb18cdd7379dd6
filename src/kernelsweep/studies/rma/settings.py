"""The config section `rma`."""

# Pydantic copies defaults, so a list is a safe one.
# ruff: noqa: RUF012

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from kernelsweep.planning.schema import Count, Section, Values, one_of, parse_count

USUAL_SEGMENT_KB = 256
_USUAL_CORES = 32
_TIMES_THE_CACHE = 4


def _count_or(*words: str) -> BeforeValidator:
    def parse(value: Any) -> int | str:
        try:
            return str(value).lower() if str(value).lower() in words else parse_count(value)
        except ValueError as error:
            raise ValueError(f"{error}; also valid: {', '.join(words)}") from error

    return BeforeValidator(parse)


def _not_empty(values: list[Any]) -> list[Any]:
    if not values:
        raise ValueError("needs at least one value")
    return values


_SOME = AfterValidator(_not_empty)
Exponent = Annotated[int, Field(ge=0, le=30, strict=True)]
Transport = Annotated[str, one_of("transport", ("auto", "shm", "cuda_ipc", "nvshmem", "mpi"))]
Operation = Annotated[str, one_of("operation", ("put", "get", "none"))]
Mode = Annotated[str, one_of("mode", ("simt", "simd"))]
Width = Annotated[int, one_of("width", (8, 16, 32, 64))]
Cores = Annotated[int | str, _count_or("auto", "all")]


class Ring(Section):
    """One ring, and what is measured on it."""

    transports: Annotated[Values[Transport], _SOME] = ["auto"]
    op_types: Annotated[Values[Operation], _SOME] = ["put", "get", "none"]
    vf_types: Annotated[Values[Mode], _SOME] = ["simt"]
    data_sizes: Annotated[Values[Width], _SOME] = [32]
    used_cores: Annotated[Values[Cores], _SOME] = ["auto"]
    thread_count: Annotated[Count, Field(le=1024)] = 1024
    ub_size: Count = 16
    warmup_loops: Annotated[int, Field(ge=0, le=1_000_000, strict=True)] = 50
    loops: Annotated[Count, Field(le=1_000_000)] = 1000
    segment_kb: Annotated[int | str, _count_or("beyond_cache")] = USUAL_SEGMENT_KB
    bytes_in_exp_min: Exponent = 10
    bytes_in_exp_max: Exponent = 14
    plain_copy: bool = True

    @field_validator("bytes_in_exp_max")
    @classmethod
    def _fits(cls, largest: int, info: ValidationInfo) -> int:
        smallest, segment_kb = info.data.get("bytes_in_exp_min", 0), info.data.get("segment_kb")
        if smallest > largest:
            raise ValueError(f"{largest} is below rma.bytes_in_exp_min, which is {smallest}")
        if isinstance(segment_kb, int) and 1 << largest > segment_kb << 10:
            raise ValueError(
                f"a transfer of 2^{largest} bytes is larger than its segment; rma.segment_kb is {segment_kb}"
            )
        return largest

    @property
    def sizes(self) -> list[int]:
        return [1 << exponent for exponent in range(self.bytes_in_exp_min, self.bytes_in_exp_max + 1)]

    def core_counts(self, device_cores: int) -> list[int]:
        """`device_cores` is the number of CPUs, or of a GPU's multiprocessors."""
        named: dict[int | str, int] = {"auto": min(_USUAL_CORES, device_cores), "all": device_cores}
        return sorted({named.get(count) or int(count) for count in self.used_cores})

    def segment_kb_for(self, cores: int, cache_bytes: int) -> int:
        if isinstance(self.segment_kb, int):
            return self.segment_kb
        step_kb = max(1, self.sizes[-1] >> 10)
        return step_kb * max(1, -(-_TIMES_THE_CACHE * cache_bytes // (cores * step_kb << 10)))


class Settings(Ring):
    """Each of `rings` is a further ring, which takes the keys that it does not set from this section."""

    dialect: Annotated[str, one_of("dialect", ("article", "ascend"))] = "article"
    mpi_hosts: list[str] = []
    rings: list[Ring] = []

    @field_validator("mpi_hosts")
    @classmethod
    def _two_hosts(cls, hosts: list[str]) -> list[str]:
        if len(hosts) not in (0, 2) or not all(re.fullmatch(r"\w[\w.-]*", host) for host in hosts):
            raise ValueError("needs two host names, PE 0's and then PE 1's, or none")
        return hosts

    @field_validator("rings", mode="before")
    @classmethod
    def _inherit(cls, rings: Any, info: ValidationInfo) -> Any:
        if not isinstance(rings, list):
            return rings or []
        shared = {key: value for key, value in info.data.items() if key in Ring.model_fields}
        return [shared | ring if isinstance(ring, dict) else ring for ring in rings]

    @property
    def all_rings(self) -> list[Ring]:
        return [self, *self.rings]
