"""What a kernel or its library can change in its process, and so pass on to the next measurement."""

import ctypes
import gc
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, takewhile

import numpy as np

_LIBC = ctypes.CDLL(None)
_DEFAULT_FLOAT_MODE = ctypes.c_void_p(-1)  # FE_DFL_ENV
_FLOAT_MODE_BYTES = 64  # more than any fenv_t
_LIMITS = (resource.RLIMIT_AS, resource.RLIMIT_CPU, resource.RLIMIT_DATA, resource.RLIMIT_STACK)


def float_mode() -> bytes:
    """This thread's rounding and handling of subnormals. A thread starts with its creator's."""
    mode = ctypes.create_string_buffer(_FLOAT_MODE_BYTES)
    _LIBC.fegetenv(mode)
    return mode.raw


def set_float_mode(mode: bytes | None) -> None:
    """None stands for the default."""
    _LIBC.fesetenv(mode or _DEFAULT_FLOAT_MODE)


@contextmanager
def default_float_mode() -> Iterator[None]:
    """`ti.init` and libraries linked with -ffast-math flush subnormals to zero, which NumPy then does too."""
    mode = float_mode()
    set_float_mode(None)
    try:
        yield
    finally:
        set_float_mode(mode)


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """While other threads run Python. One that frees a Taichi array aborts, since it has no CUDA context."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _c_environment() -> set[bytes]:
    """`os.environ` does not show what C's `setenv` has done."""
    entries = ctypes.POINTER(ctypes.c_char_p).in_dll(_LIBC, "environ")
    return set(takewhile(bool, (entries[index] for index in count())))


def snapshot() -> dict[str, object]:
    """A process whose snapshot has changed is no longer as good as a new one."""
    return {
        "rounding": _LIBC.fegetround(),
        "flushes subnormals": sys.float_info.min / 2 == 0,
        "environment": _c_environment(),
        "priority": os.getpriority(os.PRIO_PROCESS, 0),
        "scheduler": os.sched_getscheduler(0),
        "limits": [resource.getrlimit(limit) for limit in _LIMITS],
        "NumPy's errors": np.geterr(),
        "interpreter": (
            gc.isenabled(),
            round(sys.getswitchinterval() * 1e6),
            sys.gettrace(),
            sys.getprofile(),
        ),
    }
