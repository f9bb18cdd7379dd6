"""One call as a list of steps, and the arrays that a variant holds while its call is recorded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from kernelsweep.core.errors import Skip

# Enough to tell a counter from a value that goes back and forth.
RECORDED_CALLS = 4


class CannotReplay(Skip):
    def __init__(self, cause: str) -> None:
        super().__init__(f"it cannot run without Python: {cause}")


class _NoSuchAttribute(CannotReplay, AttributeError):
    """Libraries ask an array for attributes that it need not have."""


@dataclass(frozen=True)
class Span:
    """Bytes in one of the host program's buffers."""

    buffer: int
    offset: int
    length: int

    def __str__(self) -> str:
        return f"{self.buffer} {self.offset} {self.length}"


@dataclass(frozen=True)
class ArrayArgument:
    span: Span
    shape: tuple[int, ...] = ()

    def __str__(self) -> str:
        return " ".join(map(str, ["array", self.span, len(self.shape), *self.shape]))


@dataclass(frozen=True)
class Value:
    """An integer may be a counter, which grows by `step` from one call to the next."""

    content: bytes
    is_integer: bool = False
    step: int = 0

    @staticmethod
    def of(value: np.ndarray | np.generic) -> "Value":
        return Value(value.tobytes(), value.dtype.kind in "iu")

    def __str__(self) -> str:
        return f"value {self.content.hex()} {self.step}"


Argument = ArrayArgument | Value


@dataclass(frozen=True)
class Launch:
    """`module` is a file or a folder. Only CUDA's launcher needs more than the arguments."""

    module: str
    kernel: str
    arguments: tuple[Argument, ...]
    grid: tuple[int, ...] = (1, 1, 1)
    block: tuple[int, ...] = (1, 1, 1)
    shared_bytes: int = 0


@dataclass(frozen=True)
class Clear:
    span: Span
    byte: int = 0


Step = Launch | Clear


def _counting(versions: Sequence[Argument]) -> Argument:
    first = versions[0]
    if len(set(versions)) == 1:
        return first
    integers = [each for each in versions if isinstance(each, Value) and each.is_integer]
    numbers = [int.from_bytes(each.content, "little", signed=True) for each in integers]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if len(integers) < len(versions) or len(steps) > 1:
        raise CannotReplay("an argument changes from call to call, and is no counter")
    return replace(integers[0], step=steps.pop())


def _outline(step: Step) -> object:
    return (replace(step, arguments=()), len(step.arguments)) if isinstance(step, Launch) else step


def common_steps(calls: Sequence[Sequence[Step]]) -> list[Step]:
    """The steps that give each of these calls in turn."""
    if len({tuple(map(_outline, call)) for call in calls}) > 1:
        raise CannotReplay("its launches change from call to call")
    steps: list[Step] = []
    for versions in zip(*calls, strict=True):
        if launches := [each for each in versions if isinstance(each, Launch)]:
            arguments = zip(*(each.arguments for each in launches), strict=True)
            steps.append(replace(launches[0], arguments=tuple(map(_counting, arguments))))
        else:
            steps.append(versions[0])
    return steps


class RemoteArray:
    """Stands for an array in the host program. It has no elements, so work on them cannot get lost unseen.

    `layout` is an array of the same shape, whose memory is never touched.
    """

    def __init__(self, buffer: int, offset: int, layout: np.ndarray, record: Callable[[Step], None]) -> None:
        self.span, self.layout, self._record = Span(buffer, offset, layout.nbytes), layout, record
        self.shape: tuple[int, ...] = layout.shape
        self.dtype: Any = layout.dtype
        self.size, self.ndim, self.nbytes = layout.size, layout.ndim, layout.nbytes
        self.itemsize = layout.itemsize

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise CannotReplay("it works on an array's elements outside its kernels")

    __array__ = __setitem__ = __iadd__ = __isub__ = __imul__ = __itruediv__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __matmul__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        raise _NoSuchAttribute(f"it uses an array's `{name}` outside its kernels")

    def _part(self, layout: Any) -> "RemoteArray":
        if not isinstance(layout, np.ndarray) or not layout.flags.c_contiguous:
            self._refuse()
        skipped = layout.ctypes.data - self.layout.ctypes.data
        if not 0 <= skipped <= self.nbytes - layout.nbytes:  # a copy, not a view
            self._refuse()
        return RemoteArray(self.span.buffer, self.span.offset + skipped, layout, self._record)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> "RemoteArray":
        return self._part(self.layout[index])

    def reshape(self, *shape: Any) -> "RemoteArray":
        return self._part(self.layout.reshape(*shape))

    def ravel(self) -> "RemoteArray":
        return self.reshape(-1)

    def view(self, dtype: Any) -> "RemoteArray":
        return self._part(self.layout.view(dtype))

    def fill(self, value: float) -> None:
        if value != 0:
            self._refuse()
        self._record(Clear(self.span))

    @property
    def data(self) -> "_Memory":
        return _Memory(self.span, self._record)


@dataclass(frozen=True)
class _Memory:
    """What a CuPy array's `data` can do without a GPU."""

    span: Span
    record: Callable[[Step], None]

    def memset_async(self, value: int, size: int) -> None:
        self.record(Clear(replace(self.span, length=size), value & 0xFF))

    memset = memset_async

    def __getattr__(self, name: str) -> NoReturn:
        raise _NoSuchAttribute(f"it uses an array's `data.{name}` outside its kernels")
