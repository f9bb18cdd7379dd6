"""Where a float64 reference is computed: on the GPU if the cell's PyTorch uses one, or else in NumPy."""

import sys
from typing import Any

import numpy as np


def library() -> Any:
    torch = sys.modules.get("torch")
    return torch if torch and torch.cuda.is_initialized() else np


def widened(values: np.ndarray) -> Any:
    """As a float64 array of `library()`."""
    if library() is np:
        return values.astype(np.float64)
    # float32 holds every narrower float, and PyTorch takes none of ml_dtypes' arrays.
    held = values.astype(np.float64 if values.itemsize == 8 else np.float32, order="C")
    return library().from_numpy(held).cuda().double()


def on_host(values: Any) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.cpu().numpy()
