"""The RMA study's table and findings."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.measured import MeasuredCell
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.ratio import Ratio
from kernelsweep.analysis.tables import distinct, write_csv
from kernelsweep.core.text import byte_size, duration, listed, plural
from kernelsweep.studies.rma.bandwidth_csv import slowest_mean_s, typical_repeat
from kernelsweep.studies.rma.imported import imported_rows

_TEXT = ["transport", "operation", "mode"]
_COUNTS = ["width", "cores", "size", "segment_kb", "thread_count", "ub_size", "warmup_loops", "loops"]
_FIGURES = ["bandwidth_gbps", "mean_us", "median_us", "p99_us", "max_us"]
_FACTS = ["loopback", "in_cache", "imported"]
_ORIGIN = ["link", "device", "status", "reason", "flags", "source"]
_LINKS = {
    "loopback": "both sides were on one GPU (loopback), so no byte crossed a link between devices",
    "one host": "both sides were on one host, so no byte crossed a network",
}
# Two cells do the same work under the same clock where these agree.
SAME_WORK = ["device", "cores", "size", "segment_kb", "warmup_loops", "loops"]


def _row(cell: MeasuredCell) -> dict[str, Any]:
    row = cell.columns("width", "cores", "size", "in_cache", "device", "status", "reason", "flags")
    row |= {"transport": cell.backend, "operation": cell.case, "mode": cell.variant, **cell.params}
    row |= {
        "loopback": cell.params["link"] == "loopback",
        "imported": False,
        "source": cell.shard,
        "cell": cell,
    }
    if cell.status != "ok":
        return row
    shard = typical_repeat(cell.shards)
    mean_s = slowest_mean_s(shard)
    row |= {"bandwidth_gbps": (cell.bytes or 0) / mean_s / 1e9, "mean_us": mean_s * 1e6}
    row["median_us"] = cell.median_s * 1e6
    if cell.backend != "device_copy":  # its samples are means of batches, which have no tail
        row["p99_us"] = np.percentile(np.concatenate([each["samples_s"] for each in cell.shards]), 99) * 1e6
        row["max_us"] = shard["details"]["longest_round_s"] * 1e6
    return row


def table(results: Results) -> pd.DataFrame:
    """A row per cell, then a row per imported size."""
    rows = [*map(_row, results.cells_of("rma")), *imported_rows(results.imported)]
    frame = pd.DataFrame(rows, columns=[*_TEXT, *_COUNTS, *_FIGURES, *_FACTS, *_ORIGIN, "cell"])
    frame = frame.astype(
        dict.fromkeys(_COUNTS, "Int64") | dict.fromkeys(_FIGURES, float) | dict.fromkeys(_FACTS, "boolean")
    )
    return frame.fillna(dict.fromkeys([*_TEXT, *_ORIGIN], ""))


def measured(results: Results) -> pd.DataFrame:
    rows = table(results)
    return rows[(rows["status"] == "ok") & ~rows["imported"]]


def against(rows: pd.DataFrame, transport: str, baseline: str) -> pd.DataFrame:
    """`transport`'s best mode at each point, with `ratio`: the baseline's median round over its own."""
    own, other = (rows[rows["transport"] == name] for name in (transport, baseline))
    keys = SAME_WORK if (other["operation"] == "copy").all() else [*SAME_WORK, "operation", "width"]
    best = own[own["operation"] != "none"].sort_values("median_us", kind="stable")
    best = best.drop_duplicates([*SAME_WORK, "operation", "width"])
    fastest = other.sort_values("median_us", kind="stable").drop_duplicates(keys)
    joined = best.merge(fastest[[*keys, "cell"]], on=keys, suffixes=("", "_of_baseline"))
    ratios = map(Ratio.between, joined["cell_of_baseline"], joined["cell"])
    joined["ratio"] = [ratio.value for ratio in ratios]
    return joined.sort_values(["operation", "width", "cores", "size"])


def transport_label(transport: str, link: str) -> str:
    return f"{transport} ({link})" if link in ("loopback", "two GPUs", "two hosts") else transport


def write_tables(results: Results, folder: Path) -> None:
    write_csv(table(results).drop(columns="cell"), folder / "tables" / "rma.csv")


def method(results: Results) -> Iterator[str]:
    rows = measured(results)
    rounds = listed(distinct(rows["loops"]), "or")
    yield f"Remote memory access was timed over {rounds} rounds, and every byte was verified."
    for link, meaning in _LINKS.items():
        if transports := distinct(rows.loc[rows["link"] == link, "transport"]):
            yield f"For {listed(transports)}, {meaning}."


def findings(results: Results) -> list[str]:
    rows, sentences = measured(results), []
    for _, moving in rows[rows["operation"].isin(["put", "get"])].groupby("transport", sort=False):
        peak, quickest = (
            moving.sort_values(column, ascending=ascending, kind="stable").iloc[0]
            for column, ascending in (("bandwidth_gbps", False), ("median_us", True))
        )
        sentences.append(
            f"{transport_label(peak['transport'], peak['link'])} on {peak['device']} peaks at "
            f"{peak['bandwidth_gbps']:,.1f} GB/s ({peak['operation']}, {peak['mode']}, "
            f"{byte_size(peak['size'])} on {plural(peak['cores'], 'core')}, "
            f"ring {'in' if peak['in_cache'] else 'beyond'} the cache). Its quickest median round takes "
            f"{duration(quickest['median_us'] / 1e6)}, at {byte_size(quickest['size'])} "
            f"on {plural(quickest['cores'], 'core')}."
        )
    for transport, baseline in (("shm", "mpi"), ("cuda_ipc", "nvshmem")):
        if not (ratios := against(rows, transport, baseline)["ratio"]).empty:
            sentences.append(
                f"In its best measured mode, {transport} runs at {ratios.min():.2f}x to {ratios.max():.2f}x "
                f"the speed of {baseline} on the same work."
            )
    return sentences
