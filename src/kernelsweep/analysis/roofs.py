"""The measured roofs, and how near a cell comes to them."""

import numpy as np
import pandas as pd

# A roof holds for one device, timer, width and core count.
ROOF_KEY = ["device", "timer", "width", "cores"]
KERNEL_STUDIES = ("speedup", "roofline")


def measured_roofs(cells: pd.DataFrame) -> pd.DataFrame:
    """`roof_gbps` is the best of read, write, copy and triad; `roof_gflops` is the FMA rate."""
    roofs = cells[(cells["study"] == "roofline") & (cells["algorithm"] == "roof") & (cells["status"] == "ok")]
    is_fma = roofs["case"] == "fma"
    rates = roofs[ROOF_KEY].assign(
        roof_gbps=roofs["gbps"].where(~is_fma), roof_gflops=roofs["gflops"].where(is_fma)
    )
    return rates.groupby(ROOF_KEY, dropna=False, as_index=False).max()


def with_roofs(cells: pd.DataFrame, roofs: pd.DataFrame) -> pd.DataFrame:
    return cells.merge(roofs, on=ROOF_KEY, how="left").set_axis(cells.index)


def share_of_roof(cells: pd.DataFrame, roofs: pd.DataFrame) -> pd.Series:
    """Percent of the nearer roof. Data that stays in the cache is not under the bandwidth roof."""
    joined = with_roofs(cells[[*ROOF_KEY, "gbps", "gflops"]], roofs)
    of_bandwidth = (joined["gbps"] / joined["roof_gbps"]).mask(cells["in_cache"].fillna(False), 0.0)
    share = 100 * np.maximum(of_bandwidth, joined["gflops"] / joined["roof_gflops"])
    return pd.Series(share, index=cells.index).where(cells["study"].isin(KERNEL_STUDIES))
