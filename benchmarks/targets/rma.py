"""The RMA study's speed targets. Each ratio is of median rounds, with the transport in its best mode."""

from collections.abc import Iterator

import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.core.text import byte_size, plural
from kernelsweep.studies.rma import tables as rma
from kernelsweep.studies.rma.settings import USUAL_SEGMENT_KB, Ring

_TARGET_WIDTH = 32


def _rows(ratios: pd.DataFrame, baseline: str, least: float) -> Iterator[tuple[str, float, float]]:
    for row in ratios[ratios["width"] == _TARGET_WIDTH].to_dict("records"):
        subject = f"{rma.transport_label(row['transport'], row['link'])} {row['operation']} ({row['mode']})"
        where = f"{byte_size(row['size'])}, {plural(row['cores'], 'core')}"
        yield f"RMA {subject} against {baseline}, {where}", row["ratio"], least


def targets(results: Results) -> Iterator[tuple[str, float, float]]:
    cells = rma.measured(results)
    usual_ring = cells[cells["segment_kb"] == USUAL_SEGMENT_KB]
    puts, default_sizes = usual_ring[usual_ring["operation"] != "get"], Ring().sizes
    # shm's `simt` moves four bytes an instruction by definition, so it has no target against whole vectors.
    puts = puts[(puts["transport"] != "shm") | (puts["mode"] != "simt")]
    yield from _rows(rma.against(puts[puts["size"] == 256 << 10], "shm", "memcpy"), "memcpy", 0.9)
    yield from _rows(rma.against(puts[puts["size"].isin(default_sizes)], "shm", "mpi"), "mpi", 1.0)
    small = usual_ring[usual_ring["size"].isin(default_sizes)]
    yield from _rows(rma.against(small, "cuda_ipc", "nvshmem"), "nvshmem", 1.0)

    whole_devices = {details["device_cores"] for details in results.ok("rma")["details"]}
    large = cells[(cells["size"] >= 1 << 20) & cells["cores"].isin(whole_devices)]
    beyond_cache = large[~large["in_cache"].fillna(True)]
    yield from _rows(rma.against(beyond_cache, "cuda_ipc", "device_copy"), "a device copy", 0.8)
