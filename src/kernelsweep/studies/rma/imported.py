"""Imported Ascend and OSU readings as rows of the RMA table."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

_GBPS_PER_UNIT = {"GB/s": 1.0, "GiB/s": 2**30 / 1e9, "MB/s": 1e-3}
_FILE_NAME = re.compile(r"(8|16|32|64)_\d+_(put|get|none)_(sim[td])_", re.IGNORECASE)
_OSU_LATENCY = re.compile(r"(mpi|open_?shmem)_(put|get)_latency")


def _figures(readings: list[Any]) -> dict[str, float]:
    figures: dict[str, float] = {}
    has_single_core_time = any(reading.test == "single_core_time" for reading in readings)
    for reading in readings:
        if reading.test == "bandwidth" and reading.unit in _GBPS_PER_UNIT:
            figures["bandwidth_gbps"] = reading.value * _GBPS_PER_UNIT[reading.unit]
        elif reading.test == "core_max_time" and has_single_core_time:
            figures["max_us"] = reading.value
        elif reading.unit == "us" and re.fullmatch(
            rf"single_core_time|core_time_\d+|{_OSU_LATENCY.pattern}", reading.test
        ):
            figures["mean_us"] = max(reading.value, figures.get("mean_us", 0))
    return figures


def _configuration(tool: str, file: str, device: str) -> dict[str, Any]:
    """What the file's name and the importer's device tell of the run."""
    if tool == "osu":
        operation = re.search("put|get", device.lower())
        return {"operation": operation[0] if operation else ""}
    named, blocks = _FILE_NAME.search(file), re.search(r"(\d[\d,]{0,9}) block", device)
    row: dict[str, Any] = {"cores": int(blocks[1].replace(",", ""))} if blocks else {}
    if named:
        row |= {"width": int(named[1]), "operation": named[2].lower(), "mode": named[3].lower()}
    return row


def imported_rows(imported: pd.DataFrame) -> Iterator[dict[str, Any]]:
    valid = imported[imported["tool"].isin(["rma", "osu"]) & (imported["status"] == "ok")]
    keys = ["file", "tool", "device_index", "device", "case"]
    for key, readings in valid.groupby(keys, sort=False):
        file, tool, index, device, size = map(str, key)
        if figures := _figures(list(readings.itertuples())):
            row = {"transport": tool, "size": int(size), "device": device, "imported": True, "status": "ok"}
            source = f"{file} #{int(index) + 1}" if int(index) else file
            yield row | _configuration(tool, file, device) | figures | {"source": source}
