"""What a probe adds to its answer for `doctor`, and probes whose answer depends on another's."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace

from kernelsweep.core.probe import Fact, Facts, Probe

NOEXEC = "the temporary folder is mounted noexec, so no code that is compiled there can run"
NOEXEC_FIX = "set TMPDIR to a folder that allows programs, such as ~/tmp"
TORCH_FIX = "KERNELSWEEP_EXTRAS=torch ./bootstrap"


def is_noexec() -> bool:
    return bool(os.statvfs(tempfile.gettempdir()).f_flag & os.ST_NOEXEC)


def lacking(reason: str, fix: str) -> Fact:
    """Missing, for a cause that the probe's usual fix would not cure."""
    return Fact(missing=reason, details={"fix": fix})


def fix_for(probe: Probe, fact: Fact) -> str:
    return fact.details.get("fix", probe.fix)


def with_caution(fact: Fact, problem: str, fix: str) -> Fact:
    """Usable, but with a limit that the user should know."""
    return replace(fact, details=fact.details | {"cautions": [*cautions(fact), [problem, fix]]})


def cautions(fact: Fact) -> list[list[str]]:
    """Pairs of a problem and its fix."""
    return fact.details.get("cautions", [])


@dataclass(frozen=True, kw_only=True)
class ReviewedProbe(Probe):
    """What `look` has found is then held against other probes' answers, as a compiler is against the GPU."""

    review: Callable[[Fact, Facts], Fact]
