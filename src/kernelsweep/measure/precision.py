"""The switches with which libraries trade precision for speed. A cell's type sets them, alike for all."""

import sys
from contextlib import ExitStack, suppress

from kernelsweep.core.dtypes import TFLOAT32


def _set_torch(uses_tf32: bool, undo: ExitStack) -> None:
    backends = sys.modules["torch"].backends
    for owner, switch, value in (
        (backends.cuda.matmul, "allow_tf32", uses_tf32),
        (backends.cudnn, "allow_tf32", uses_tf32),
        # By default cuBLAS may add a long product's parts up in 16 bits.
        (backends.cuda.matmul, "allow_fp16_reduced_precision_reduction", False),
        (backends.cuda.matmul, "allow_bf16_reduced_precision_reduction", False),
    ):
        with suppress(RuntimeError):  # PyTorch refuses these once a user has set their successors
            if (before := getattr(owner, switch)) != value:
                setattr(owner, switch, value)
                undo.callback(setattr, owner, switch, before)


def _set_cupy(uses_tf32: bool, undo: ExitStack) -> None:
    core = sys.modules["cupy"]._core
    kinds = core._routines_linalg
    undo.callback(core.set_compute_type, "float32", core.get_compute_type("float32"))
    core.set_compute_type("float32", kinds.COMPUTE_TYPE_TF32 if uses_tf32 else kinds.COMPUTE_TYPE_DEFAULT)


def set_precision(type_name: str) -> ExitStack:
    """For the libraries that are loaded. Closing the result puts the switches back."""
    undo, uses_tf32 = ExitStack(), type_name == TFLOAT32
    if "torch" in sys.modules:
        _set_torch(uses_tf32, undo)
    if "cupy" in sys.modules:
        _set_cupy(uses_tf32, undo)
    if jax := sys.modules.get("jax"):
        undo.callback(
            jax.config.update, "jax_default_matmul_precision", jax.config.jax_default_matmul_precision
        )
        jax.config.update("jax_default_matmul_precision", "tensorfloat32" if uses_tf32 else "float32")
    return undo
