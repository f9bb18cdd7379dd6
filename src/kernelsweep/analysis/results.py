"""A run as the analysis sees it: its manifest and its shards."""

import json
from array import array
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from kernelsweep.analysis.cells import cell_frame, csv_table, records
from kernelsweep.analysis.measured import MeasuredCell, WrongShards, wrong_shards
from kernelsweep.analysis.tables import write_csv
from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import Role
from kernelsweep.core.errors import UserError
from kernelsweep.core.manifest import MANIFEST, Manifest, Variants, variants_by_backend
from kernelsweep.core.sides import Sides, Traits, traits_of
from kernelsweep.core.upgrade import upgrade
from kernelsweep.shard import Shard, read_shard

_IMPORTED_COLUMNS = ["file", "tool", "device_index", "device", "test", "case", "value", "unit", "status"]


def _read_compactly(path: Path) -> Shard:
    shard = read_shard(path)
    shard["samples_s"] = array("d", shard["samples_s"])  # a list would take four times the memory
    return shard


class Results:
    """`root` is the folder that the manifest's shard paths start from."""

    def __init__(self, manifest: Manifest, root: Path, loaded: Mapping[str, Shard] | None = None) -> None:
        self.manifest, self.root, self._loaded = manifest, root, loaded or {}
        self.config: dict[str, Any] = manifest["config"]
        self.studies: list[str] = manifest["studies"]

    @staticmethod
    def load(folder: Path) -> "Results":
        """A run's folder, with `shards/` in it, beside it, or beside a folder that it was moved into."""
        if not (folder / MANIFEST).is_file():
            raise UserError(f"{folder} is not a run's folder: it has no {MANIFEST}")
        above = [folder.resolve(), *folder.resolve().parents, *folder.absolute().parents]
        root = next((each for each in above if (each / "shards").is_dir()), above[1])
        return Results(upgrade(json.loads((folder / MANIFEST).read_text())), root)

    @cached_property
    def _by_path(self) -> dict[str, Shard]:
        return {
            path: self._loaded.get(path) or _read_compactly(self.root / path)
            for path in self.manifest["shards"]
        }

    @cached_property
    def shards(self) -> list[Shard]:
        siblings = set(self.manifest.get("siblings", ()))
        return [shard for path, shard in self._by_path.items() if path not in siblings]

    @cached_property
    def wrong(self) -> WrongShards:
        """The shards that leave their siblings without a time."""
        return wrong_shards(self._by_path.values())

    def part(self, manifest: Manifest) -> "Results":
        """Some of this run's shards, which are not read again. What is wrong here is wrong there."""
        part = Results(manifest, self.root, self._by_path)
        part.wrong = self.wrong
        return part

    @cached_property
    def roles(self) -> dict[str, Role]:
        """Each back end's, as the run recorded it, so that the back end need not be installed."""
        return {name: backend.role for name, backend in all_backends().items()} | self.manifest.get(
            "roles", {}
        )

    @cached_property
    def traits(self) -> dict[str, Traits]:
        return traits_of(all_backends()) | self.manifest.get("traits", {})

    @cached_property
    def variants(self) -> Variants:
        own = variants_by_backend((shard["backend"], shard["variant"]) for shard in self.shards)
        return own | self.manifest.get("variants", {})

    @cached_property
    def sides(self) -> Sides:
        return Sides(self.config, self.roles, self.traits, self.manifest.get("firsts", {}))

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The columns of `cells.csv` and a few more: see `cell_frame`."""
        return cell_frame(self.shards, self.wrong)

    @cached_property
    def imported(self) -> pd.DataFrame:
        return pd.DataFrame(self.manifest["imported"], columns=_IMPORTED_COLUMNS)

    def cells_of(self, study: str) -> list[MeasuredCell]:
        """Of any status."""
        return records(self.cells[self.cells["study"] == study])

    def ok(self, *studies: str) -> pd.DataFrame:
        """The cells that may feed a figure or a ratio."""
        return self.cells[(self.cells["status"] == "ok") & self.cells["study"].isin(studies)]


def write_common_tables(results: Results, folder: Path) -> None:
    """Those that belong to no study."""
    write_csv(csv_table(results.cells), folder / "tables" / "cells.csv")
    if not results.imported.empty:
        write_csv(results.imported, folder / "tables" / "imported.csv")
