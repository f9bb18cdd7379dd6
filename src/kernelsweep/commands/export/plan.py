"""The commands that an exported program follows, and the data files that they name."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kernelsweep.backends.native.program import Upload
from kernelsweep.backends.native.session import CALL, NativeSession
from kernelsweep.backends.session import GUARD_BYTES, GUARD_VALUE
from kernelsweep.commands.export import expected
from kernelsweep.core.text import slug

_GUARD = "expected/guard.bin"


@dataclass
class PlanWriter:
    """`unreferenced` collects the outputs that are compared with the exporting call, not with a reference."""

    session: NativeSession
    folder: Path
    unreferenced: list[str] = field(default_factory=list)

    def _save(self, name: str, array: np.ndarray) -> str:
        (self.folder / name).parent.mkdir(exist_ok=True)
        array.tofile(self.folder / name)
        return name

    def _file_name(self, name: str) -> str:
        """The number keeps apart two names with one slug."""
        names = list(dict.fromkeys([*self.session.inputs, *self.session.outputs]))
        return f"{names.index(name)}-{slug(name)}.bin"

    def _commands(self, transcript: list[str | Upload]) -> Iterator[str]:
        held = {each.span: name for name in self.session.inputs if (each := self.session.held(name))}
        for entry in transcript:
            if isinstance(entry, Upload):
                file = self._save(f"inputs/{self._file_name(held[entry.span])}", entry.values)
                yield f"write {entry.span} {file}"
            else:
                yield entry

    def _output_checks(self) -> Iterator[str]:
        session = self.session
        for name, (shape, _) in session.outputs.items():
            held, reference = session.held(name), session.data.expected.get(name)
            assert held, "the checks have read it"
            dtype = held.layout.dtype
            computed = session.program.read(held.span).view(dtype).reshape(held.layout.shape)
            records = expected.from_reference(held, computed, shape, reference) if reference else None
            if records is None:
                self.unreferenced.append(name)
                records = expected.from_checked_call(computed)
            file = self._save(f"expected/{self._file_name(name)}", records)
            yield f"expect {held.span} {dtype.kind} {dtype.itemsize} {file}"

    def _damage_checks(self) -> Iterator[str]:
        session = self.session
        self._save(_GUARD, np.full(GUARD_BYTES, GUARD_VALUE, np.uint8))
        for name in session.inputs:
            if name not in session.outputs and (held := session.held(name)):
                yield f"same {held.span} inputs/{self._file_name(name)}"
        yield from (f"same {span} {_GUARD}" for span in session.guard_spans)

    def write(self) -> None:
        """Call it after the check of the second call, which the program repeats."""
        checks = [*self._output_checks(), *self._damage_checks()]
        is_in_place = bool(self.session.inputs.keys() & self.session.outputs.keys())
        commands = list(self._commands(self.session.program.transcript))
        lines = [
            "# Start, load, call once, and put the outputs back. src/main.c has the commands.",
            *commands,
            "# Check the second call.",
            f"call {CALL}",
            *checks,
            "# Time it, and check what the timed calls have left.",
            f"sample {CALL}",
            *(line for line in checks if not (is_in_place and line.startswith("expect"))),
            "report",
        ]
        (self.folder / "plan.txt").write_text("\n".join(lines) + "\n")
