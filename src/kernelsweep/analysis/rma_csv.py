"""The CSV of each RMA configuration, a row per size, in the article's dialect or the Ascend tool's."""

from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from kernelsweep.analysis.results import Results
from kernelsweep.shard import Shard
from kernelsweep.studies.rma.cells import PLAIN_COPIES, cell_params
from kernelsweep.studies.rma.settings import USUAL_SEGMENT_KB, Ring, Settings

HEADER = "DataSize/B,Npus,Blocks,UBsize/KB,Bandwidth/GB/s,CoreMaxTime/us,SingleCoreTime/us"
_PES = 2


def slowest_mean_s(shard: Shard) -> float:
    return max(shard["details"]["core_means_s"])


def typical_repeat(shards: list[Shard]) -> Shard:
    """The middle repeat. A row comes from one repeat, so that its columns agree with each other."""
    return sorted(shards, key=slowest_mean_s)[len(shards) // 2]


def _article(shard: Shard) -> list[str]:
    mean_s = slowest_mean_s(shard)
    figures = (shard["bytes"] / mean_s / 1e9, shard["details"]["longest_round_s"] * 1e6, mean_s * 1e6)
    return [f"{figure:.7g}" for figure in figures]


def _ascend(shard: Shard) -> list[str]:
    mean_s = slowest_mean_s(shard)
    times_us = [seconds * 1e6 for seconds in (mean_s, *shard["details"]["core_means_s"])]
    return [f"{figure:.4f}" for figure in (shard["bytes"] / mean_s / 2**30, *times_us)]


_DIALECTS = {"article": _article, "ascend": _ascend}


def _asks_for(ring: Ring, cell: Any) -> bool:
    segment_kb = ring.segment_kb_for(cell.cores, cell.details["cache_bytes"])
    chosen_by_auto = "auto" in ring.transports and cell.backend in ("shm", "cuda_ipc")
    return (
        (cell.backend in ring.transports or chosen_by_auto)
        and cell.case in ring.op_types
        and cell.variant in ring.vf_types
        and cell.width in ring.data_sizes
        and cell.size in ring.sizes
        and cell.cores in ring.core_counts(cell.details["device_cores"])
        and cell_params(ring, cell.backend, cell.variant, segment_kb).items() <= cell.params.items()
    )


def _path(ring: Ring, cell: Any) -> PurePath:
    segment_kb = cell.params["segment_kb"]
    name = (
        f"{cell.width}_{cell.cores}_{cell.case}_{cell.variant}_{ring.bytes_in_exp_min}-{ring.bytes_in_exp_max}"
        f"_w{ring.warmup_loops}l{ring.loops}_t{ring.thread_count}_.csv"
    )
    return PurePath(cell.backend, "" if segment_kb == USUAL_SEGMENT_KB else f"seg{segment_kb}", name)


def _files(results: Results) -> Iterator[tuple[PurePath, str]]:
    settings = Settings.model_validate(results.config["rma"])
    cells = results.ok("rma")
    rows: dict[PurePath, dict[tuple[int, int], str]] = {}
    for cell in cells[~cells["backend"].isin(PLAIN_COPIES.values())].itertuples():
        shard = typical_repeat(cell.shards)  # type: ignore[arg-type]
        for ring in settings.all_rings:
            if _asks_for(ring, cell):
                head = (shard["size"], _PES, shard["cores"], ring.ub_size)
                row = ",".join([*map(str, head), *_DIALECTS[settings.dialect](shard)])
                rows.setdefault(_path(ring, cell), {})[ring.ub_size, shard["size"]] = row
    for path, lines in rows.items():
        yield path, "\n".join([HEADER, *(lines[key] for key in sorted(lines))]) + "\n"


def write_csvs(results: Results, folder: Path) -> None:
    for path, text in _files(results):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
