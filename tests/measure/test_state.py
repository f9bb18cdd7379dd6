import ctypes
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from kernelsweep.measure import state

LIBC = ctypes.CDLL(None)
CHANGES = {
    "environment": lambda: LIBC.setenv(b"SET_BY_C", b"1", 1),
    "priority": lambda: os.nice(1),
    "rounding": lambda: LIBC.fesetround(0xC00) and LIBC.fesetround(0xC00000),  # to zero, on x86 or Arm
    "NumPy's errors": lambda: np.seterr(all="ignore"),
}


def _noticed():
    found = []
    for change in (lambda: None, *CHANGES.values()):
        before = state.snapshot()
        change()
        found.append([name for name, value in state.snapshot().items() if value != before[name]])
    with state.default_float_mode():
        within = LIBC.fegetround()
    return found, within, LIBC.fegetround()


def test_each_change_to_the_process_is_noticed_and_the_default_mode_is_only_borrowed():
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        found, within, after = child.submit(_noticed).result()
    assert found == [[], *([name] for name in CHANGES)]
    assert within == 0 != after
