"""A file that the planner found a cell to depend on."""

from dataclasses import dataclass
from pathlib import Path

from kernelsweep.core.files import file_digest
from kernelsweep.planning import scanning


@dataclass(frozen=True)
class TracedFile:
    """`name` holds no local folder. `digest` enters keys, and `content` is the digest of the bytes."""

    path: str
    name: str
    digest: str
    content: str
    is_own: bool  # kernelsweep's, not the user's

    def is_unchanged(self) -> bool:
        path = Path(self.path)
        return path.is_file() and (
            file_digest(path) == self.content or scanning.scan(path).digest == self.digest
        )
