"""The `c` back end's kernels, called by a host program."""

from collections.abc import Sequence
from typing import Any

from kernelsweep.backends.c import CSession
from kernelsweep.backends.native.build import Host
from kernelsweep.backends.native.program import Files
from kernelsweep.backends.native.recording import ArrayArgument, Launch, RemoteArray, Step, Value
from kernelsweep.backends.native.session import NativeHostSession
from kernelsweep.plugin import Call

_LIBRARY = "module/kernel.so"


class NativeCSession(NativeHostSession, CSession):
    host = Host("../native/host/device_cpu.c", "../native/host/launch_c.c")
    has_plain_first_call = False
    _binary: bytes

    def _compiler(self) -> list[str]:
        return self.toolchain["cc"]

    def _variables(self) -> dict[str, str]:
        return {"OMP_PLACES": ",".join(f"{{{cpu}}}" for cpu in self.cpus)}

    def _compile_flags(self, tuning: dict[str, Any]) -> list[str]:
        """With a library that another cell has compiled, the export would seem to take no time."""
        return [*super()._compile_flags(tuning), f"-DKERNELSWEEP_EXPORTED_{self._work}"]

    def _build(self, file: str, function: str, tuning: dict[str, Any]) -> Call:
        self._binary, values = self._compile(file, function, tuning)
        arguments = tuple(
            ArrayArgument(value.span) if isinstance(value, RemoteArray) else Value.of(value)
            for value in values
        )
        return lambda: self._record(Launch(_LIBRARY, "kernelsweep_call", arguments))

    def _export(self, steps: Sequence[Step]) -> Files:
        return {_LIBRARY: self._binary}

    def _empty_steps(self) -> list[Step]:
        return [Launch(_LIBRARY, "kernelsweep_empty", ())]
