"""The values that a pool's cells share, each a nameless file in memory. measure/sharing.py reads them."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from kernelsweep.workers.ordering import shared_bytes
from kernelsweep.workers.seats import Seat

_MOST_VALUES = 500


class Values:
    def __init__(self) -> None:
        self._changed, self._budget = threading.Condition(), shared_bytes()
        self._files: dict[str, int] = {}  # the one that was used longest ago comes first
        self._bytes = 0
        self._makers: dict[str, Seat] = {}

    @contextmanager
    def lent(self, name: str, seat: Seat, *, will_make: bool) -> Iterator[int | None]:
        """Its file, or None. A cell that `will_make` it waits if another is making it already.

        It does not wait during its turn, when the other is paused.
        """
        with self._changed:
            if will_make and not seat.has_turn and self._makers.get(name, seat) is not seat:
                with seat.waiting_for_value():
                    self._changed.wait_for(lambda: name not in self._makers)
            file = None
            if name in self._files:
                self._files[name] = self._files.pop(name)
                file = os.dup(self._files[name])
            elif will_make:
                self._makers.setdefault(name, seat)
        try:
            yield file
        finally:
            if file is not None:
                os.close(file)

    def put(self, name: str, seat: Seat, file: int | None) -> None:
        """Without a file, the next cell makes the value for itself."""
        with self._changed:
            if self._makers.get(name) is seat:
                del self._makers[name]
                self._changed.notify_all()
            if file is None:
                return
            if name in self._files or os.fstat(file).st_size > self._budget:
                os.close(file)
                return
            self._files[name] = file
            self._bytes += os.fstat(file).st_size
            while len(self._files) > _MOST_VALUES or self._bytes > self._budget:
                self._drop_oldest()

    def abandon(self, seat: Seat) -> None:
        """Its cell has ended, and will make nothing more."""
        with self._changed:
            self._makers = {name: maker for name, maker in self._makers.items() if maker is not seat}
            self._changed.notify_all()

    def clear(self) -> None:
        with self._changed:
            while self._files:
                self._drop_oldest()

    def _drop_oldest(self) -> None:
        file = self._files.pop(next(iter(self._files)))
        self._bytes -= os.fstat(file).st_size
        os.close(file)
