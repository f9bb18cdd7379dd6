"""Chooses the process for each measurement of a cell."""

from collections.abc import Mapping

from kernelsweep.commands.gate.revision import Revision, Used
from kernelsweep.shard import Shard
from kernelsweep.workers.pool import Pool


class CellProcesses:
    """Starting Python takes longer than most cells, so both revisions fork from one parent where they can.

    With a parent for each, a difference between the two, such as their memory's layout, would pass for a
    change of code. But the one parent has loaded its libraries as the revision `parent` finds them. So the
    first round starts fresh Pythons, and forks are kept only if those of the second round use the same files.
    """

    def __init__(self, name: str, pools: Mapping[Revision, Pool], parent: Revision) -> None:
        self._name, self._pools, self._parent = name, pools, parent
        self._used_when_fresh: dict[Revision, Used] = {}
        self._can_fork = True

    def measure(self, side: Revision, repeat: int) -> Shard:
        if repeat and self._can_fork:
            shard, used = side.measure(self._pools[self._parent], self._name, repeat, self._parent)
            self._can_fork = repeat > 1 or used == self._used_when_fresh[side]
        if not (repeat and self._can_fork):
            shard, used = side.measure(self._pools[side], self._name, repeat)
            self._used_when_fresh[side] = used
        side.files_read |= used.files
        return shard
