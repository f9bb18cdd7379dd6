"""The device study's tables and findings, from our OpenCL cells and imported clpeak logs."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.series import (
    MEASURED,
    SOURCE_COLUMNS,
    imported_readings,
    measured_series,
    stacked,
)
from kernelsweep.analysis.tables import each_row, write_csv
from kernelsweep.core.text import duration, plural, significant
from kernelsweep.studies.device.catalogue import ARITHMETIC, MAP, READ, UNMAP, WRITE

UNITS = {
    "global_bandwidth": "GB/s",
    **{test: "GFLOPS" if each.is_float else "GIOPS" for test, each in ARITHMETIC.items()},
    "transfer_bandwidth": "GB/s",
    "launch_latency": "us",
}
_COLUMNS = [
    *SOURCE_COLUMNS,
    *("test", "case", "vector_width", "value", "unit", "ci_low", "ci_high", "status", "usable", "best"),
    *("note", "flags", "in_cache", "samples", "median_s", "shard", "interval"),
]
# The summary's ratios: a test's best rate over that of the test it is compared with.
_RATIOS = {
    "half_over_float": ("compute_hp", "compute_sp"),
    "double_over_float": ("compute_dp", "compute_sp"),
    "int24_over_int": ("compute_int24", "compute_int"),
    "short_over_int": ("compute_short", "compute_int"),
    "char_over_int": ("compute_char", "compute_int"),
}
_SUMMARY_COLUMNS = [
    *SOURCE_COLUMNS,
    *("bandwidth_gbps", "bandwidth_case", "float_gflops", "float_case", "ridge_flop_per_byte", "int_giops"),
    *_RATIOS,
    *("write_gbps", "read_gbps", "dispatch_us", "roundtrip_us", "flags"),
]
_VECTOR_TYPE = re.compile(r"(?:float|half|double|int|short|char)(\d*)")
# No copy is this many times as fast as both the device's memory and its fastest real transfer.
_TOO_FAST_TO_COPY = 5
_LAUNCH_SHARE, _NO_GAIN = 0.1, 1.02


def _measured(results: Results) -> pd.DataFrame:
    rows = measured_series(results, "device")
    is_time = rows["test"] == "launch_latency"

    def value(rate_at: str, time_at: str) -> pd.Series:
        return (rows["items"] / rows[rate_at] / 1e9).mask(is_time, rows[time_at] * 1e6)

    return rows.assign(
        value=value("median_s", "median_s"),
        ci_low=value("ci_high_s", "ci_low_s"),
        ci_high=value("ci_low_s", "ci_high_s"),
        unit=rows["test"].map(UNITS),
        note=rows["reason"],
    )


def _imported(results: Results) -> pd.DataFrame:
    rows = imported_readings(results, "clpeak")
    # clpeak 1.x has one latency, from the queue to the kernel's start.
    unnamed = (rows["test"] == "launch_latency") & (rows["case"] == "")
    return rows.assign(case=rows["case"].mask(unnamed, "dispatch"), note="")


def _vector_width(case: str) -> int | None:
    match = _VECTOR_TYPE.fullmatch(case)
    return int(match[1] or 1) if match else None


def readings(results: Results) -> pd.DataFrame:
    """A row for each figure. Only `usable` rows may be a peak, enter a ratio or be drawn."""
    rows = stacked([_measured(results), _imported(results)], [*_COLUMNS, "label"])
    rows["vector_width"] = pd.array([_vector_width(case) for case in rows["case"]], "Int64")
    rows = rows.astype({"value": float, "samples": "Int64"})
    ok, is_mapping = rows["status"] == "ok", rows["case"].isin([MAP, UNMAP])
    rows["usable"] = ok & ~is_mapping & (rows["unit"] == rows["test"].map(UNITS).fillna(rows["unit"]))
    rows.loc[ok & ~rows["usable"], "note"] = "not compared: the unit is not this test's usual one"
    rates = rows["value"].where(rows["usable"] & (rows["test"] != "launch_latency"))
    rows["best"] = rates.groupby([rows["label"], rows["test"]]).rank(method="first", ascending=False) == 1
    memory, transfers = (
        rates.where(rows["test"] == test).groupby(rows["label"]).transform("max")
        for test in ("global_bandwidth", "transfer_bandwidth")
    )
    fastest = memory.clip(lower=transfers)
    rows.loc[ok & is_mapping, "note"] = "not a bandwidth: map and unmap need not move data"
    rows.loc[is_mapping & (rows["value"] > _TOO_FAST_TO_COPY * fastest), "note"] = (
        "not a bandwidth: moved no data"
    )
    return rows


def _summarise(rows: pd.DataFrame) -> dict[str, Any]:
    """`rows` are one device's usable readings."""
    best = rows[rows["best"]].set_index("test").reindex(list(UNITS))
    peak, of_case = best["value"], rows.groupby("case")["value"].median()
    quoted = rows["best"] | rows["case"].isin([WRITE, READ]) | (rows["test"] == "launch_latency")
    flags = {flag for listed in rows.loc[quoted, "flags"] for flag in listed.split(";")}
    return {
        **{name: rows[name].iloc[0] for name in (*SOURCE_COLUMNS, "label")},
        "bandwidth_gbps": peak["global_bandwidth"],
        "bandwidth_case": best["case"]["global_bandwidth"],
        "float_gflops": peak["compute_sp"],
        "float_case": best["case"]["compute_sp"],
        "ridge_flop_per_byte": peak["compute_sp"] / peak["global_bandwidth"],
        "int_giops": peak["compute_int"],
        **{name: peak[test] / peak[against] for name, (test, against) in _RATIOS.items()},
        "write_gbps": of_case.get(WRITE, np.nan),
        "read_gbps": of_case.get(READ, np.nan),
        "dispatch_us": of_case.get("dispatch", np.nan),
        "roundtrip_us": of_case.get("roundtrip", np.nan),
        "flags": ";".join(sorted(flags - {""})),
    }


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each device that has a usable reading."""
    devices = [_summarise(group) for _, group in rows[rows["usable"]].groupby("label", sort=False)]
    return stacked([pd.DataFrame(devices)], [*_SUMMARY_COLUMNS, "label"])


def write_tables(results: Results, folder: Path) -> None:
    rows = readings(results)
    write_csv(rows[_COLUMNS], folder / "tables" / "device.csv")
    write_csv(summary(rows)[_SUMMARY_COLUMNS], folder / "tables" / "device_summary.csv")


def _peaks(device: Any, rows: pd.DataFrame) -> Iterator[str]:
    for test, what, peak, case in (
        ("global_bandwidth", "Global memory is", device.bandwidth_gbps, device.bandwidth_case),
        ("compute_sp", "Single precision is", device.float_gflops, device.float_case),
    ):
        if pd.notna(peak):
            scalar = rows.loc[
                rows["usable"] & (rows["test"] == test) & (rows["case"] == "float"), "value"
            ].max()
            gain = f", {peak / scalar:.2f}x the rate of scalar float" if peak > scalar else ""
            if scalar < peak < _NO_GAIN * scalar:
                gain = ", but scalar float is about as fast"
            yield f"{what} fastest as {case}, at {significant(peak)} {UNITS[test]}{gain}."
    if pd.notna(ridge := device.ridge_flop_per_byte):
        yield f"The ridge point is {significant(ridge)} flop a byte; below it, memory limits a kernel."


def _types(device: Any) -> Iterator[str]:
    for baseline in ("compute_sp", "compute_int"):
        gains = [
            f"{ARITHMETIC[test].title} {significant(ratio)}x"
            for name, (test, against) in _RATIOS.items()
            if against == baseline and pd.notna(ratio := getattr(device, name))
        ]
        if gains:
            yield f"Rates against {ARITHMETIC[baseline].title}: {', '.join(gains)}."


def _transfers(device: Any, rows: pd.DataFrame) -> Iterator[str]:
    if pd.notna(device.write_gbps) and pd.notna(device.read_gbps):
        cached = rows.loc[rows["case"] == WRITE, "in_cache"].eq(True).any()
        yield (
            f"The host writes a buffer at {significant(device.write_gbps)} GB/s and reads one at "
            f"{significant(device.read_gbps)} GB/s{', within the cache' if cached else ''}."
        )
    hollow = rows[rows["note"].str.endswith("moved no data")]
    if not hollow.empty:
        yield f"Mapping shows up to {significant(hollow['value'].max())} GB/s because it moves no data."


def _kernel_times(results: Results, device: Any) -> pd.Series:
    """Kernel times of this run's algorithms on the same chip. OpenCL names a CPU in its own way."""
    own, suite = results.ok("device"), results.ok("speedup")
    is_cpu = any(details["is_cpu"] for details in own.loc[own["device"] == device.device, "details"])
    same_chip = suite["cores"].notna() if is_cpu else suite["device"] == device.device
    return suite.loc[same_chip & (suite["timing"] == "kernel"), "median_s"]


def _launches(results: Results, device: Any) -> Iterator[str]:
    stages = [(device.dispatch_us, "to start"), (device.roundtrip_us, "to return to the host")]
    known = [(microseconds / 1e6, stage) for microseconds, stage in stages if pd.notna(microseconds)]
    if not known:
        return
    yield f"A launch takes {' and '.join(f'{duration(seconds)} {stage}' for seconds, stage in known)}."
    launch_s = known[-1][0]
    shortest_s = launch_s / _LAUNCH_SHARE
    reads = device.bandwidth_gbps * 1e3 * shortest_s
    in_bytes = f", the time to read {significant(reads)} MB" if pd.notna(reads) else ""
    yield f"That adds over {_LAUNCH_SHARE:.0%} to any kernel shorter than {duration(shortest_s)}{in_bytes}."
    if device.origin == MEASURED and len(times := _kernel_times(results, device)):
        yield (
            f"Of this run's {plural(len(times), 'kernel time')} on this chip, {(times < shortest_s).sum()} "
            f"would be that short, and {(times < launch_s).sum()} shorter than the launch itself."
        )


def findings(results: Results) -> list[str]:
    """A paragraph for each device."""
    rows, paragraphs = readings(results), []
    for device in each_row(summary(rows)):
        own = rows[rows["label"] == device.label]
        sentences = [
            *_peaks(device, own),
            *_types(device),
            *_transfers(device, own),
            *_launches(results, device),
        ]
        if sentences:
            doubt = (
                f" Some of these figures are flagged ({device.flags.replace(';', ', ')})."
                if device.flags
                else ""
            )
            paragraphs.append(f"{device.label}: {' '.join(sentences)}{doubt}")
    return paragraphs
