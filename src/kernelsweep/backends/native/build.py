"""What each host program is made of, and how it is compiled."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from kernelsweep.backends.native import libraries
from kernelsweep.core.files import file_digest
from kernelsweep.measure import sharing
from kernelsweep.toolchain import c_compiler

HERE = Path(__file__).parent
FLAGS, LIBRARIES = ("-std=gnu11", "-O2", "-fno-strict-aliasing"), ("-ldl", "-lm", "-lpthread")
# Taichi's library needs libX11, which may lie where only the loader looks.
TAICHI_LIBRARIES = ("-ltaichi_c_api", "-Wl,--allow-shlib-undefined")


@dataclass(frozen=True)
class Host:
    """Files are written out in full, as "host/main.c", so that the planner finds them for a cell's key."""

    device: str
    launcher: str
    links_taichi: bool = False

    @property
    def sources(self) -> list[Path]:
        names = ("host/main.c", "host/calls.c", "host/checks.c", self.device, self.launcher)
        return [HERE / name for name in names]

    def _compile(self, compiler: list[str]) -> bytes:
        arguments = [*FLAGS, *map(str, self.sources), *LIBRARIES]
        if self.links_taichi:
            folder = libraries.taichi_folder()
            arguments += [f"-I{folder}/include", f"-L{folder}/lib", *TAICHI_LIBRARIES]
            arguments += ["-Xlinker", "-rpath", "-Xlinker", f"{folder}/lib"]
        with tempfile.TemporaryDirectory(prefix="kernelsweep-") as scratch:
            c_compiler.run_compiler([*arguments, "-o", f"{scratch}/host"], compiler=compiler)
            return Path(scratch, "host").read_bytes()

    def executable(self, compiler: list[str]) -> bytes:
        """Compiled once in a run."""
        key = ["host", compiler, [file_digest(path) for path in self.sources]]
        return sharing.once(key, lambda: self._compile(compiler), is_build=True)
