"""The CSV of each RMA configuration, a row per size, in the article's dialect or the Ascend tool's."""

from pathlib import Path

from kernelsweep.analysis.results import Results
from kernelsweep.shard import Shard

HEADER = "DataSize/B,Npus,Blocks,UBsize/KB,Bandwidth/GB/s,CoreMaxTime/us,SingleCoreTime/us"
_PES = 2


def slowest_mean_s(shard: Shard) -> float:
    return max(shard["details"]["core_means_s"])


def typical_repeat(shards: list[Shard]) -> Shard:
    """The middle repeat. A row comes from one repeat, so that its columns agree with each other."""
    return sorted(shards, key=slowest_mean_s)[len(shards) // 2]


def _article(shard: Shard) -> list[str]:
    mean_s = slowest_mean_s(shard)
    figures = ((shard["bytes"] or 0) / mean_s / 1e9, shard["details"]["longest_round_s"] * 1e6, mean_s * 1e6)
    return [f"{figure:.7g}" for figure in figures]


def _ascend(shard: Shard) -> list[str]:
    mean_s = slowest_mean_s(shard)
    times_us = [seconds * 1e6 for seconds in (mean_s, *shard["details"]["core_means_s"])]
    return [f"{figure:.4f}" for figure in ((shard["bytes"] or 0) / mean_s / 2**30, *times_us)]


_DIALECTS = {"article": _article, "ascend": _ascend}


def write(results: Results, folder: Path, path: str, rows: list[tuple[int, str]]) -> None:
    """`rows` pair a buffer size with a shard. A cell that is not `ok` has no row."""
    dialect = _DIALECTS[results.config["rma"]["dialect"]]
    repeats = dict(zip(results.ok("rma")["shard"], results.ok("rma")["shards"], strict=True))
    shards = [(ub_size, typical_repeat(repeats[name])) for ub_size, name in rows if name in repeats]
    lines = {
        (ub_size, shard["size"]): [*map(str, (shard["size"], _PES, shard["cores"], ub_size)), *dialect(shard)]
        for ub_size, shard in shards
    }
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_text("\n".join([HEADER, *(",".join(lines[key]) for key in sorted(lines))]) + "\n")
