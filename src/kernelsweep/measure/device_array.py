"""A PyTorch tensor that NumPy's functions accept, so that the checks' own code runs where the tensor lies."""

import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from kernelsweep.core.dtypes import as_bits, is_ml_float, numpy_type, type_name

# PyTorch has these under NumPy's names, and computes them alike in these types.
_UFUNCS = {
    *("add", "subtract", "multiply", "divide", "absolute", "sqrt", "square", "maximum", "minimum"),
    *("isfinite", "less", "less_equal", "greater", "greater_equal", "not_equal", "bitwise_and"),
}
_TYPES = set(map(np.dtype, ("bool", "int8", "int16", "int32", "int64", "float16", "float32", "float64")))


def _torch_type(dtype: Any) -> Any:
    return getattr(sys.modules["torch"], np.dtype(dtype).name)


def download(tensor: Any) -> np.ndarray:
    """PyTorch's own `numpy` refuses bfloat16 and float8."""
    dtype = numpy_type(type_name(tensor.dtype))
    if not is_ml_float(dtype):
        return tensor.cpu().numpy()
    return tensor.view(_torch_type(f"int{8 * tensor.element_size()}")).cpu().numpy().view(dtype)


def _on_host(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_on_host, value))
    return np.asarray(value) if isinstance(value, DeviceArray) else value


def _call_on_host(function: Callable[..., Any], arguments: Any, options: dict[str, Any]) -> Any:
    return function(*_on_host(arguments), **{name: _on_host(value) for name, value in options.items()})


def _operand_type(value: Any) -> Any:
    """Python's numbers take on the other operand's type."""
    return type(value) if type(value) in (int, float, complex) else as_array(value).dtype


def _wrapped(tensor: Any) -> Any:
    return DeviceArray(tensor) if tensor.ndim else download(tensor)[()]


class DeviceArray(NDArrayOperatorsMixin):
    """It never changes: `+=` and `out=` return a new one. What it cannot do, NumPy does on a download."""

    def __init__(self, tensor: Any) -> None:
        self.tensor, self.dtype = tensor, np.dtype(numpy_type(type_name(tensor.dtype)))
        self.shape, self.ndim, self.size = tuple(tensor.shape), tensor.ndim, tensor.numel()
        self.itemsize, self.nbytes = self.dtype.itemsize, self.size * self.dtype.itemsize

    @cached_property
    def _host(self) -> np.ndarray:
        return download(self.tensor)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._host, dtype, copy=copy)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self._host, name)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets a NumPy array."""
        return np.asarray, (self._host,)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        is_forward_slice = isinstance(key, slice) and (key.step or 1) > 0
        return _wrapped(self.tensor[key]) if is_forward_slice or type(key) is int else self._host[key]

    def tensor_of(self, value: Any, dtype: Any) -> Any:
        """A number or an array of either kind, on this one's device."""
        if isinstance(value, DeviceArray):
            return value.tensor.to(self.tensor.device, _torch_type(dtype))
        bits = sys.modules["torch"].from_numpy(as_bits(np.array(value, dtype, order="C")))
        return bits.to(self.tensor.device).view(_torch_type(dtype))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        out = options.get("out", (None,))[0]
        if isinstance(out, DeviceArray):
            del options["out"]
            return ufunc(*inputs, **options).astype(out.dtype)
        if ufunc.__name__ in _UFUNCS and method == "__call__" and not options:
            types = ufunc.resolve_dtypes((*map(_operand_type, inputs), None))
            if _TYPES.issuperset(types):
                function = getattr(sys.modules["torch"], ufunc.__name__)
                return DeviceArray(function(*map(self.tensor_of, inputs, types)))
        return _call_on_host(getattr(ufunc, method), inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: dict[str, Any]) -> Any:
        if function in _FUNCTIONS and not options:
            return _FUNCTIONS[function](self, *arguments)
        return _call_on_host(function, arguments, options)

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        if np.dtype(dtype) in _TYPES or np.dtype(dtype).name == "bfloat16":
            return DeviceArray(self.tensor_of(self, dtype))
        return self._host.astype(dtype)

    def view(self, dtype: Any) -> "DeviceArray":
        return DeviceArray(self.tensor.view(_torch_type(dtype)))

    def reshape(self, shape: int | tuple[int, ...]) -> Any:
        return _wrapped(self.tensor.reshape(shape))

    def ravel(self) -> Any:
        return self.reshape(-1)

    def take(self, indices: np.ndarray) -> "DeviceArray":
        return DeviceArray(self.tensor.take(self.tensor_of(indices, indices.dtype).long()))

    def max(self) -> Any:
        return _wrapped(self.tensor.max())

    def all(self) -> bool:
        return bool(self.tensor.all())

    def any(self) -> bool:
        return bool(self.tensor.any())


def _result_type(_: DeviceArray, *values: Any) -> np.dtype:
    return np.result_type(*(each.dtype if isinstance(each, DeviceArray) else each for each in values))


def _where(array: DeviceArray, condition: Any, *choices: Any) -> Any:
    dtype = np.result_type(*choices)
    if dtype not in _TYPES:
        return _call_on_host(np.where, (condition, *choices), {})
    tensors = (array.tensor_of(each, dtype) for each in choices)
    return DeviceArray(sys.modules["torch"].where(array.tensor_of(condition, bool), *tensors))


# Each gets the `DeviceArray` among the arguments, and then the arguments.
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.result_type: _result_type,
    np.where: _where,
    np.ndim: lambda array, _: array.ndim,
    np.shape: lambda array, _: array.shape,
    np.ravel: lambda array, _: array.ravel(),
    np.atleast_1d: lambda array, _: array,
    np.broadcast_to: lambda array, _, shape: DeviceArray(array.tensor.broadcast_to(shape)),
    np.count_nonzero: lambda array, _: int(array.tensor.count_nonzero()),
    np.argmin: lambda array, _: int((array.tensor * 1).argmin()),  # PyTorch's takes no booleans
}


def as_array(value: Any) -> Any:
    """As `np.asarray`, which would download a `DeviceArray`."""
    return value if isinstance(value, DeviceArray) else np.asarray(value)


def placed_like(model: Any, array: np.ndarray) -> Any:
    """`array` where `model` lies."""
    return DeviceArray(model.tensor_of(array, array.dtype)) if isinstance(model, DeviceArray) else array
