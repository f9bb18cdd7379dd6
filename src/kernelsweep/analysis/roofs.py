"""The measured roofs, and how near a cell comes to them."""

import numpy as np
import pandas as pd

from kernelsweep.analysis.measured import KERNEL_STUDIES
from kernelsweep.core.dtypes import FLOATS, TFLOAT32
from kernelsweep.core.upgrade import ROOF_AT_MEDIAN
from kernelsweep.shard import Shard

# A roof holds for one device, timer, width and core count. That of the tensor cores is for one type.
ROOF_KEY = ["device", "timer", "width", "cores"]
_ANY_WIDTH = ["device", "timer", "cores"]
_BANDWIDTHS = ["roof_gbps", "roof_cache_gbps"]


def _fastest_s(shards: list[Shard]) -> float:
    return min(min(shard["samples_s"]) for shard in shards)


def _roof_cells(cells: pd.DataFrame) -> pd.DataFrame:
    """At the rates of their fastest samples: a roof is a limit, and whatever disturbs it only lowers it."""
    roofs = cells[(cells["study"] == "roofline") & (cells["algorithm"] == "roof") & (cells["status"] == "ok")]
    gains = roofs["median_s"] / [_fastest_s(shards) for shards in roofs["shards"]]
    gains[[ROOF_AT_MEDIAN in details for details in roofs["details"]]] = 1.0
    return roofs.assign(gbps=roofs["gbps"] * gains, gflops=roofs["gflops"] * gains)


def measured_roofs(cells: pd.DataFrame) -> pd.DataFrame:
    """`roof_gbps` is the best of the streaming patterns; `roof_gflops` is the FMA rate."""
    roofs = _roof_cells(cells).query("case != 'tensor'")
    is_fma, is_cache = roofs["case"] == "fma", roofs["case"] == "cache"
    rates = roofs[ROOF_KEY].assign(
        roof_gbps=roofs["gbps"].mask(is_fma | is_cache),
        roof_cache_gbps=roofs["gbps"].where(is_cache),
        roof_gflops=roofs["gflops"].where(is_fma),
    )
    return rates.groupby(ROOF_KEY, dropna=False, as_index=False).max()


def tensor_roofs(cells: pd.DataFrame) -> pd.DataFrame:
    roofs = _roof_cells(cells).query("case == 'tensor'").rename(columns={"gflops": "roof_tensor_gflops"})
    return roofs.groupby([*ROOF_KEY, "dtype"], dropna=False, as_index=False)[["roof_tensor_gflops"]].max()


def has_other_type(cells: pd.DataFrame) -> pd.Series:
    return ~cells["dtype"].isin(["", *FLOATS.values()])


def _looked_up(cells: pd.DataFrame, roofs: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    return cells[key].merge(roofs, on=key, how="left").set_axis(cells.index)


def _detail(cells: pd.DataFrame, name: str) -> pd.Series:
    return pd.Series([details.get(name) for details in cells["details"]], cells.index, float)


def with_roofs(cells: pd.DataFrame, measured: pd.DataFrame) -> pd.DataFrame:
    """`cells` with the roofs that are among the `measured` ones.

    `roof_gflops` is that of the fastest unit that the cell can use, and infinite if its type has none.
    `limit_gbps` is the cache's roof for data that stays there, and otherwise memory's. A cell may pass the
    latter by the traffic that the cache can take. Few do, so only such a cell's limit rises, to its own rate.
    """
    roofs, other = measured_roofs(measured), has_other_type(cells)
    own = _looked_up(cells, roofs, ROOF_KEY)
    best = _looked_up(cells, roofs.groupby(_ANY_WIDTH, dropna=False, as_index=False).max(), _ANY_WIDTH)
    memory, cache = (own[name].mask(other, best[name]) for name in _BANDWIDTHS)
    vector = own["roof_gflops"].mask(other & (cells["dtype"] != TFLOAT32))
    tensor = _looked_up(cells, tensor_roofs(measured), [*ROOF_KEY, "dtype"])["roof_tensor_gflops"]
    arithmetic = pd.Series(np.fmax(vector, tensor.where(_detail(cells, "matrix_product") == 1)))
    in_cache = cells["in_cache"].fillna(False).astype(bool)
    cached = _detail(cells, "cached_share").fillna(in_cache.astype(float))
    most = pd.Series(np.minimum(memory / (1 - cached), np.maximum(cache.fillna(np.inf), memory)))
    return cells.assign(
        roof_gbps=memory,
        roof_cache_gbps=cache,
        roof_vector_gflops=vector,
        roof_tensor_gflops=tensor,
        roof_gflops=arithmetic.mask(other & arithmetic.isna(), np.inf),
        limit_gbps=most.where(in_cache, np.minimum(np.fmax(cells["gbps"], memory), most)),
    )


def nearer_roof(cells: pd.DataFrame) -> pd.Series:
    """`memory`, `cache` or `compute`, for the rows of `with_roofs`. Empty without a roof for arithmetic."""
    bandwidth = cells["limit_gbps"].mask(np.isinf(cells["limit_gbps"]), cells["roof_gbps"])
    is_below_ridge = cells["flops"] / cells["bytes"] < cells["roof_gflops"] / bandwidth
    names = is_below_ridge.map({True: "memory", False: "compute"})
    names = names.mask(is_below_ridge & (bandwidth == cells["roof_cache_gbps"]), "cache")
    return names.mask(np.isinf(cells["roof_gflops"]), "")


def share_of_roof(cells: pd.DataFrame) -> pd.Series:
    """Percent of the nearer roof."""
    joined = with_roofs(cells, cells)
    share = 100 * np.maximum(joined["gbps"] / joined["limit_gbps"], joined["gflops"] / joined["roof_gflops"])
    return pd.Series(share).where(cells["study"].isin(KERNEL_STUDIES))
