"""The element types, by name. NumPy lacks the narrow floats, and tfloat32 is a way to compute in float32."""

import re
from typing import Any

import numpy as np

FLOATS = {32: "float32", 64: "float64"}
TFLOAT32 = "tfloat32"
TFLOAT32_EPS = 2.0**-10
# Spelt without <stdint.h>, which NVRTC lacks. A float that C lacks is given as its bits.
C_TYPES = {
    **{"float32": "float", "float64": "double", TFLOAT32: "float", "float16": "_Float16"},
    **{"bfloat16": "unsigned short", "float8_e4m3fn": "unsigned char"},
    **{"complex64": "float _Complex", "complex128": "double _Complex"},
    **{"int8": "signed char", "int16": "short", "int32": "int", "int64": "long"},
    **{"uint8": "unsigned char", "uint16": "unsigned short", "uint32": "unsigned", "uint64": "unsigned long"},
}


def _is_from_ml_dtypes(name: str) -> bool:
    return name.startswith(("bfloat16", "float8_"))


def numpy_type(name: str) -> Any:
    """The scalar type in which arrays of this type are stored."""
    if _is_from_ml_dtypes(name):
        import ml_dtypes  # some of its releases take a second

        return getattr(ml_dtypes, name)
    return np.dtype("float32" if name == TFLOAT32 else name).type


def type_name(given: Any) -> str:
    """Of a type of NumPy, ml_dtypes, JAX or PyTorch, or of any name that NumPy takes."""
    if type(given).__module__ == "torch":
        return str(given).removeprefix("torch.")
    return given if isinstance(given, str) and given in C_TYPES else np.dtype(given).name


def width_of(name: str) -> int:
    """In bits. A complex number computes at its parts' width."""
    digits = re.search(r"\d+", name)
    bits = int(digits[0]) if digits else 8 * np.dtype(name).itemsize
    return bits // 2 if name.startswith("complex") else bits


def type_order(name: str) -> tuple[bool, int, str]:
    """float32 and float64 lead, as the suite's own; the others follow by width."""
    return name not in FLOATS.values(), width_of(name) if name else 0, name


def is_ml_float(dtype: Any) -> bool:
    """NumPy stores these, but takes them for raw bytes in many places. So do other libraries."""
    return np.dtype(dtype).type.__module__ == "ml_dtypes" and _is_from_ml_dtypes(np.dtype(dtype).name)


def kind_of(dtype: Any) -> str:
    """NumPy's letter, which is `f` for every float."""
    return "f" if is_ml_float(dtype) else np.dtype(dtype).kind


def float_limits(dtype: Any) -> Any:
    """`np.finfo` for every float."""
    if not is_ml_float(dtype):
        return np.finfo(dtype)
    import ml_dtypes

    return ml_dtypes.finfo(dtype)


def eps_of(name: str) -> float:
    """The distance from 1 to the next number. Whole numbers are exact."""
    if name == TFLOAT32:
        return TFLOAT32_EPS
    dtype = numpy_type(name)
    return float(float_limits(dtype).eps) if kind_of(dtype) in "fc" else 0.0


def as_bits(array: np.ndarray) -> np.ndarray:
    """The same memory as whole numbers."""
    return array.view(f"i{array.itemsize}")


def computable(array: np.ndarray) -> np.ndarray:
    """The same values, in a type that all of NumPy's functions take."""
    return array.astype(np.float32) if is_ml_float(array.dtype) else array


def rounded_to_tfloat32(array: np.ndarray) -> np.ndarray:
    """To 10 bits after the point, ties to even. Tensor cores would cut the other bits off."""
    rounded = np.array(array, np.float32)
    bits, is_finite = rounded.view(np.uint32), np.isfinite(rounded)
    np.add(bits, 0xFFF + (bits >> 13 & 1), out=bits, where=is_finite)
    np.bitwise_and(bits, 0xFFFFE000, out=bits, where=is_finite)
    return rounded
