"""How wide the processor's vectors are, and whether a compiler leaves that width unused."""

import re
from collections.abc import Iterable
from pathlib import Path

# Every 64-bit processor has these, so a compiler that does not know the model falls back on them.
_LEAST_BITS = 128
_NARROWED = re.compile(r"(\d+)-bit vectors of the processor's (\d+)")


def widest_bits() -> int:
    features = set(Path("/proc/cpuinfo").read_text().split("\n\n")[0].split())
    return 512 if "avx512f" in features else 256 if "avx" in features else _LEAST_BITS


def compiler_identity(bits: int) -> str:
    """For the probe of a compiler that vectorises at this width. 256 of 512 is a choice that LLVM makes."""
    widest = widest_bits()
    if bits <= _LEAST_BITS < widest:
        return f"{bits}-bit vectors of the processor's {widest}"
    return f"{bits}-bit vectors"


def narrowed(identities: Iterable[str]) -> tuple[int, int] | None:
    """The compiler's width and the processor's, if one of these probes found a compiler that fell back."""
    found = next(filter(None, map(_NARROWED.fullmatch, identities)), None)
    return (int(found[1]), int(found[2])) if found else None
