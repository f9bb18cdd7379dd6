"""A question about the machine, and its answer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True)
class Fact:
    """`identity` enters the key of each cell that needs this, so it has no serial number or host name."""

    name: str = ""
    identity: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    missing: str = ""
    variables: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Probe:
    """An `isolated` probe is slow or opens a device: it runs in a child process, and its answer is cached.

    `variables` are the starts of the names of environment variables that steer the thing probed.
    """

    what: str
    look: Callable[[], Fact]
    fix: str
    isolated: bool = False
    variables: tuple[str, ...] = ()


class Facts(Protocol):
    """Each probe's answer, by the probe's name."""

    def __getitem__(self, name: str, /) -> Fact: ...
