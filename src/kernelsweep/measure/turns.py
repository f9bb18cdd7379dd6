"""Cells prepare together and sample alone. A measurement marks its timed part with `alone()`."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def alone() -> Iterator[None]:
    """Have the machine to this process for the block. Outside a pool it only runs the block.

    Wait for the device before the block starts and before it ends. Blocks may nest.
    """
    yield
