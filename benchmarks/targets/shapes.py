"""The targets of the algorithms that have shapes, at each shape of the run, under the kernel timer."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
from targets.largest_size import Target

from kernelsweep.analysis.tables import each_row

ALGORITHMS = ("matmul", "softmax", "attention", "conv_layer")
_RESNET_50 = [[64, 56], [128, 28], [256, 14], [512, 7]]
# Less data than this leaves a part of its writes in the cache, and so can exceed the roof.
_LEAST_BYTES_FOR_ROOF = 2e8


def _of_matmul(shape: list[int], dtype: str) -> float | None:
    if dtype != "bfloat16":
        return None
    is_large = min(shape) >= 2048 and all(side % 128 == 0 for side in shape)
    return 0.95 if is_large else 0.8


# The back end that has a target, and its least share of the best other's speed at a shape and type.
_TARGETS: dict[str, tuple[str, Callable[[list[int], str], float | None]]] = {
    "matmul": ("triton", _of_matmul),
    "softmax": ("cuda", lambda shape, dtype: 0.97),
    "attention": ("triton", lambda shape, dtype: 0.75 if 1024 <= shape[2] <= 8192 else None),
    "conv_layer": ("triton", lambda shape, dtype: 0.7 if shape[1:] in _RESNET_50 else None),
}


def _against_roof(own: Any, roof_gbps: float, place: str) -> Iterator[Target]:
    _, columns = own.cell.params["shape"]
    if 1000 <= columns <= 131072 and own.gbps * 1e9 * own.median_s >= _LEAST_BYTES_FOR_ROOF:
        yield f"`cuda` against the bandwidth roof: {place}", own.gbps / roof_gbps, 0.85


def targets(cells: pd.DataFrame, roof_gbps: dict[str, float]) -> Iterator[Target]:
    """`roof_gbps` is by device."""
    cells = cells[cells["algorithm"].isin(ALGORITHMS) & (cells["backend"] != "cuda_native")]
    for _, alike in cells.sort_values("median_s").groupby(["device", "algorithm", "dtype", "case", "axes"]):
        ranked = list(each_row(alike))
        first = ranked[0]
        backend, target = _TARGETS[first.algorithm]
        own = next((cell for cell in ranked if cell.backend == backend), None)
        other = next((cell for cell in ranked if cell.backend != backend), None)
        if not own:
            continue
        place = " ".join(filter(None, (first.algorithm, first.case, first.axes, f"in {first.dtype}")))
        if other and (least := target(own.cell.params["shape"], own.dtype)):
            yield f"`{backend}` against the best other: {place}", other.median_s / own.median_s, least
        if first.algorithm == "softmax" and first.device in roof_gbps:
            yield from _against_roof(own, roof_gbps[first.device], place)
