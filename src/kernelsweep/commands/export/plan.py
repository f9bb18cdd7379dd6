"""The commands that an exported program follows, and the data files that they name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kernelsweep.backends.native.program import Upload
from kernelsweep.backends.native.session import CALL, NativeSession
from kernelsweep.backends.session import GUARD_BYTES, GUARD_VALUE
from kernelsweep.commands.export import expected
from kernelsweep.core.dtypes import is_ml_float
from kernelsweep.core.errors import UserError
from kernelsweep.core.text import slug
from kernelsweep.measure.measurement import Measurement

_GUARD = "expected/guard.bin"
_TIMED_STATE, _OTHER_STATE = range(2)  # as in the host's checks.c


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

    def _commands(self, transcript: Iterable[str | Upload], folder: str) -> Iterator[str]:
        held = {each.span: name for name in self.session.inputs if (each := self.session.held(name))}
        for entry in transcript:
            if isinstance(entry, Upload):
                file = self._save(f"{folder}/{self._file_name(held[entry.span])}", entry.values)
                yield f"write {entry.span} {file}"
            else:
                yield entry

    def _output_checks(self) -> Iterator[str]:
        session = self.session
        for name, (shape, _) in session.outputs.items():
            held, reference = session.held(name), session.data.expected.get(name)
            assert held, "the checks have read it"
            dtype = held.layout.dtype
            if dtype.kind not in "fiub" or is_ml_float(dtype):
                raise UserError(f"an exported program cannot check {name}, whose type is {dtype.name}")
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

    def write(self, measurement: Measurement) -> None:
        """Call it after the check of the second call, which the program repeats. It checks other inputs."""
        session, transcript = self.session, self.session.program.transcript
        checks = [*self._output_checks(), *self._damage_checks()]
        start, known = list(self._commands(transcript, "inputs")), len(transcript)
        measurement.check_other_inputs()
        uploads = [
            each for each in transcript[known:] if isinstance(each, Upload) and measurement.other_names
        ]
        changing = dict.fromkeys([*session.outputs, *measurement.other_names])
        spans = [held.span for name in changing if (held := session.held(name))]
        lines = [
            "# Start, load, call once, and put the outputs back. src/main.c has the commands.",
            *start,
            "# Keep what each timed call starts with, and other inputs for the calls in between.",
            *(f"keep {_TIMED_STATE} {span}" for span in spans),
            *self._commands(uploads, "other-inputs"),
            *(f"keep {_OTHER_STATE} {span}" for span in spans),
            "# Check the second call.",
            f"restore {_TIMED_STATE}",
            f"call {CALL}",
            *checks,
            "# Time it, and check the last timed call.",
            f"sample {CALL}",
            *checks,
            "report",
        ]
        (self.folder / "plan.txt").write_text("\n".join(lines) + "\n")
