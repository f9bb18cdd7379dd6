"""The measured roofs, and how near a cell comes to them."""

import numpy as np
import pandas as pd

from kernelsweep.analysis.measured import KERNEL_STUDIES
from kernelsweep.core.dtypes import FLOATS

# A roof holds for one device, timer, width and core count.
ROOF_KEY = ["device", "timer", "width", "cores"]


def measured_roofs(cells: pd.DataFrame) -> pd.DataFrame:
    """`roof_gbps` is the best of read, write, copy and triad; `roof_gflops` is the FMA rate."""
    roofs = cells[(cells["study"] == "roofline") & (cells["algorithm"] == "roof") & (cells["status"] == "ok")]
    is_fma = roofs["case"] == "fma"
    rates = roofs[ROOF_KEY].assign(
        roof_gbps=roofs["gbps"].where(~is_fma), roof_gflops=roofs["gflops"].where(is_fma)
    )
    return rates.groupby(ROOF_KEY, dropna=False, as_index=False).max()


def has_other_type(cells: pd.DataFrame) -> pd.Series:
    return ~cells["dtype"].isin(["", *FLOATS.values()])


def with_roofs(cells: pd.DataFrame, roofs: pd.DataFrame) -> pd.DataFrame:
    """Arithmetic is measured in floats alone. Another type has just the best bandwidth of any width."""
    joined = cells.merge(roofs, on=ROOF_KEY, how="left").set_axis(cells.index)
    if (other := has_other_type(cells)).any():
        key = [name for name in ROOF_KEY if name != "width"]
        bandwidths = roofs.groupby(key, dropna=False, as_index=False)[["roof_gbps"]].max()
        joined.loc[other, "roof_gbps"] = (
            cells.loc[other, key].merge(bandwidths, how="left")["roof_gbps"].to_numpy()
        )
        joined.loc[other, "roof_gflops"] = np.inf
    return joined


def share_of_roof(cells: pd.DataFrame, roofs: pd.DataFrame) -> pd.Series:
    """Percent of the nearer roof. Data that stays in the cache is not under the bandwidth roof."""
    joined = with_roofs(cells[[*ROOF_KEY, "dtype", "gbps", "gflops"]], roofs)
    of_bandwidth = (joined["gbps"] / joined["roof_gbps"]).mask(cells["in_cache"].fillna(False), 0.0)
    share = 100 * np.maximum(of_bandwidth, joined["gflops"] / joined["roof_gflops"])
    return pd.Series(share, index=cells.index).where(cells["study"].isin(KERNEL_STUDIES))
