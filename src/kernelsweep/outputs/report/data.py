"""The tables, samples and provenance that the page's script reads, as compact JSON."""

import csv
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from kernelsweep.analysis.cells import records
from kernelsweep.analysis.measured import FLAGS
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.medians import TOO_FEW
from kernelsweep.analysis.wording import FEW_SAMPLES, Names, interval_name, is_function
from kernelsweep.core.sides import NO_SWITCHES
from kernelsweep.core.text import spreadsheet_safe
from kernelsweep.outputs.report import glossary
from kernelsweep.planning.registry import all_studies
from kernelsweep.shard import Shard, columns

_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:e[-+]\d\d)?")
_SAMPLE_DIGITS, _LEAST_WHOLE = 4, 1e5
# About 16 MiB of page. A larger run shows every second, third, ... sample of its longest cells.
MOST_SAMPLES = 4_000_000
_OUTCOME = (
    *("status", "reason", "flags", "timer", "error", "compile_s", "empty_s", "energy_j"),
    *("flops", "bytes", "items", "in_cache", "params", "tuning"),
)


def _script_json(value: Any) -> Markup:
    """JSON that cannot end the <script> element it stands in."""
    return Markup(json.dumps(value, separators=(",", ":"), sort_keys=True).replace("<", r"\u003c"))


def _shortened(value: Any) -> Any:
    if isinstance(value, float):
        if not math.isfinite(value):
            return str(value)
        # A count keeps every digit: rounded, it would still look exact.
        return round(value) if abs(value) >= _LEAST_WHOLE else float(f"{value:.6g}")
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    return [_shortened(item) for item in value] if isinstance(value, list) else value


def pack_samples(samples: Sequence[float]) -> list[int]:
    """A power of ten, the least sample in that unit, and how far each sample lies above the least."""
    exponent = math.floor(math.log10(min(filter(None, map(abs, samples)), default=1))) + 1 - _SAMPLE_DIGITS
    steps = [round(sample / 10.0**exponent) for sample in samples]
    least = min(steps)
    return [exponent, least, *(step - least for step in steps)]


def _as_measured(text: str) -> str:
    """Without the apostrophe that guards a spreadsheet."""
    return text[1:] if text and spreadsheet_safe(text[1:]) == text else text


def _series(shard: Shard) -> list[dict[str, Any]]:
    """The lists of samples in a shard, each with its `case` where there are several."""
    return shard["details"].get("series") or [{"case": "", "samples_s": shard["samples_s"]}]


class PageData:
    """Texts and facts recur in many rows and cells, so each is stored once, in a pool, and named by index."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._cells: list[list[Shard]] = list(results.cells["shards"])
        self._cell_of = {
            shard["shard"]: index for index, shards in enumerate(self._cells) for shard in shards
        }
        self._pool: dict[str, int] = {}
        counts = [len(series["samples_s"]) for shard in results.shards for series in _series(shard)]
        self._longest = MOST_SAMPLES if sum(counts) <= MOST_SAMPLES else max(MOST_SAMPLES // len(counts), 1)

    def _pooled(self, value: Any) -> int:
        return self._pool.setdefault(_script_json(value), len(self._pool))

    def _column(self, name: str, texts: list[str]) -> dict[str, Any]:
        values: list[Any]
        if name == "shard" or name.endswith("_shard"):
            kind, values = "cell", [self._cell_of.get(text) for text in texts]
        elif all(_NUMBER.fullmatch(text) for text in texts if text):
            kind, values = "number", [json.loads(text) if text else None for text in texts]
        else:
            indices = {text: self._pooled(_as_measured(text)) for text in dict.fromkeys(texts)}
            kind, values = "text", [indices[text] for text in texts]
        described = {"unit": glossary.unit(name), "meaning": glossary.meaning(name)}
        return {"name": name, "kind": kind, "values": values} | described

    def _added(self, name: str, values: list[Any]) -> dict[str, Any]:
        if name == "sums_up":
            cells = [[self._cell_of.get(shard) for shard in shards] for shards in values]
            return {"name": name, "kind": "cells", "values": cells, "added": True}
        return self._column(name, values) | {"added": True}

    def table(self, path: Path, added: Mapping[str, list[Any]]) -> Markup:
        """A CSV file, column by column, and the columns that only the page has."""
        with path.open(encoding="utf-8", newline="") as file:
            header, *rows = [row for row in csv.reader(file) if row] or [[]]
        found = {name: [row[place] for row in rows] for place, name in enumerate(header)}
        packed = [self._column(name, texts) for name, texts in found.items()]
        if "source" in found and "shard" not in found:  # a shard, or the name of an imported file
            added = {**added, "shard": found["source"]}
        packed += [self._added(name, values) for name, values in added.items() if len(values) == len(rows)]
        return _script_json(packed)

    def words(self) -> Markup:
        """What the script says in words: names as the figures have them, flags, intervals and units."""
        cells, names = records(self._results.cells), Names(self._results)
        titles = {name: study.title for name, study in all_studies().items()}
        titles |= {
            cell.algorithm: names.algorithm(cell.algorithm) for cell in cells if cell.algorithm not in titles
        }
        titles |= {backend: names.backend(backend) for backend in {cell.backend for cell in cells}}
        units = {cell.algorithm: unit for cell in cells if (unit := cell.details.get("size_unit"))}
        return _script_json(
            {
                "names": titles,
                "sizeUnits": units,
                "functions": sorted(filter(is_function, {cell.backend for cell in cells})),
                "twin": NO_SWITCHES,
                "flags": FLAGS,
                "intervals": {count: interval_name([count]) for count in set(map(len, self._cells))},
                "claims": {TOO_FEW: FEW_SAMPLES},
            }
        )

    def _repeat(self, shard: Shard) -> dict[str, Any]:
        groups = {
            "result": columns(shard, *_OUTCOME) | {"files": sorted(shard["artifacts"])},
            "details": {name: value for name, value in shard["details"].items() if name != "series"},
            "provenance": {name: value for name, value in shard["provenance"].items() if name != "job"},
        }
        facts = {
            group: [
                self._pooled([name, _shortened(value)])
                for name, value in values.items()
                if value not in (None, "", [], {})
            ]
            for group, values in groups.items()
        }
        series = [
            self._samples(each["case"], each["samples_s"]) for each in _series(shard) if each["samples_s"]
        ]
        return facts | {"shard": shard["shard"], "series": series}

    def _samples(self, case: str, samples: Sequence[float]) -> list[Any]:
        return [case, len(samples), pack_samples(samples[:: math.ceil(len(samples) / self._longest)])]

    def cells(self) -> Iterator[Markup]:
        """A line for each row of cells.csv; the script parses only the lines that are asked for."""
        return (_script_json([self._repeat(shard) for shard in shards]) for shards in self._cells)

    def pool(self) -> Iterator[str]:
        """Call this last."""
        return iter(self._pool)
