"""Taichi ahead of time: the exported module, which only the native program turns into machine code."""

from pathlib import Path
from typing import Any

from kernelsweep.commands.explain.inspector import Inspector
from kernelsweep.commands.explain.listing import Listing
from kernelsweep.core.files import write_atomically
from kernelsweep.core.spec import Call
from kernelsweep.workers.kernel_cell import Harness


class TaichiAotInspector(Inspector):
    def listings(self, harness: Harness, call: Call) -> list[Listing]:
        session: Any = harness.session
        for name, content in session.files.items():
            write_atomically(self.folder / name, content)
        self.notes.append(
            f"its module is under {self.folder}; {self.twin} shows what becomes of the same kernels"
        )
        return [
            Listing(Path(name).stem, "ll", content.decode(errors="replace"))
            for name, content in session.files.items()
            if name.endswith(".ll")
        ]


INSPECTOR = TaichiAotInspector
