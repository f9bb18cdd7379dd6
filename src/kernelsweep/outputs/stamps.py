"""Records what each output was made from and what it holds, so that no stale or edited one is taken as fresh.

Snakemake's own records cannot do this: they know neither the code nor a grid that went from A to B and back.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from kernelsweep.core.files import (
    CACHE,
    RESULTS,
    digest,
    file_digest,
    read_cache,
    stays_inside,
    write_atomically,
)
from kernelsweep.core.manifest import MANIFEST, REPORT
from kernelsweep.core.study import Output

_EARLIER = "earlier runs"


@dataclass(frozen=True)
class Stamp:
    origin: str = ""
    files: dict[str, str] = field(default_factory=dict)  # each with the digest of its bytes
    is_notice: bool = False  # a figure that had nothing to show
    is_in_grid: bool = True


def origin(output: Output, contents: Mapping[str, str]) -> str:
    """`contents` has a digest for each shard that can be used."""
    shards = (*output.manifest["shards"], *output.manifest.get("searches", ()))
    if "commit" in output.manifest:  # a commit that changes no cell outdates nothing
        output = replace(output, manifest=output.manifest | {"commit": "", "commit_date": ""})
    return digest([output.to_json(), [contents.get(shard) for shard in shards]])


def remove(folder: Path, names: Iterable[str]) -> None:
    """These files of a run, and the folders that they leave empty."""
    for name in filter(stays_inside, names):
        if (folder / name).is_file():
            (folder / name).unlink()
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (folder / parent).rmdir()


class Stamps:
    """A stamp goes by its output's first file."""

    def __init__(self, run: str) -> None:
        self.folder, self._stamps = RESULTS / run, CACHE / "stamps" / run

    def _path(self, name: str) -> Path:
        return self._stamps / f"{digest(name)}.json"

    def read(self, name: str) -> Stamp:
        return Stamp(**read_cache(self._path(name)))

    def write(self, name: str, stamp: Stamp) -> None:
        write_atomically(self._path(name), json.dumps(vars(stamp)))

    def is_fresh(self, output: Output, contents: Mapping[str, str]) -> bool:
        stamp = self.read(output.files[0])
        return stamp.origin == origin(output, contents) and all(
            (self.folder / name).is_file() and file_digest(self.folder / name) == content
            for name, content in stamp.files.items()
        )

    def remember_folder(self) -> None:
        """Note what the last run wrote, before Snakemake removes the manifest that lists it."""
        listed = read_cache(self.folder / MANIFEST).get("files", {})
        names = [*self.read(_EARLIER).files, *listed, MANIFEST, REPORT]
        self.write(_EARLIER, Stamp(files=dict.fromkeys(names, "")))

    def retire_all_but(self, names: Iterable[str], spared: Iterable[str] = ()) -> None:
        """Drop the other stamps, and the files that only they name, except those `spared`."""
        kept = {self._path(name) for name in names}
        stamps = {path: Stamp(**read_cache(path)) for path in self._stamps.glob("*.json")}
        # A file that the user asked for by name belongs to no grid, so none outdates it.
        kept |= {path for path, stamp in stamps.items() if not stamp.is_in_grid}
        current = {file for path in kept & stamps.keys() for file in stamps[path].files} | set(spared)
        for path in stamps.keys() - kept:
            remove(self.folder, stamps[path].files.keys() - current)
            path.unlink()
