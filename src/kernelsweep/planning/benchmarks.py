"""What the planner must know of a benchmark, and can learn only by making its inputs.

That may open a GPU, so it happens in a child process. Its answers are noted until the environment changes,
or a file that the child read outside Python's own folders.
Usage: python -m kernelsweep.planning.benchmarks kernels/NAME POINT...
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from kernelsweep.backends.function.benchmark import problem_at
from kernelsweep.backends.function.description import ON_CPU, ON_CUDA
from kernelsweep.core import read_log
from kernelsweep.core.digests import signature
from kernelsweep.core.files import NOTES, boot_id, canonical_json, digest, keep_note, read_cache
from kernelsweep.planning.folder import KernelFolder

Params = Mapping[str, Any]

_TIMEOUT_S = 300


class Placement(NamedTuple):
    """`on_gpu` names the candidates whose arrays lie on an NVIDIA GPU."""

    dtype: str = "float32"
    on_gpu: Sequence[str] = ()

    def backend_of(self, candidate: str) -> str:
        return ON_CUDA.name if candidate in self.on_gpu else ON_CPU.name


def _signatures(paths: Iterable[str]) -> dict[str, str]:
    return {str(path): signature(path.stat()) if path.is_file() else "" for path in map(Path, paths)}


class Placements:
    """Of one benchmark. Where its inputs cannot be made, the cells will say why."""

    def __init__(self, algorithm: KernelFolder) -> None:
        self._folder, self._axes = algorithm.folder, algorithm.spec.axes
        self._first = {name: values[0] for name, values in self._axes.items()}
        self._note = NOTES / "benchmarks" / f"{algorithm.name}.json"
        self._key = digest([str(algorithm.file.resolve()), dict(os.environ), sys.prefix, boot_id()])
        noted = read_cache(self._note)
        holds = noted.get("key") == self._key and noted["files"] == _signatures(noted["files"])
        self._files: dict[str, str] = noted["files"] if holds else {}
        self._known: dict[str, Any] = noted["known"] if holds else {}
        self._asked = set(self._known)

    def _at_each(self, points: Sequence[Params]) -> list[Placement]:
        texts = [canonical_json({**self._first, **point}) for point in points]
        if unknown := [text for text in dict.fromkeys(texts) if text not in self._asked]:
            self._asked.update(unknown)
            command = [sys.executable, "-B", "-m", __name__, str(self._folder), *unknown]
            with suppress(subprocess.SubprocessError):
                done = subprocess.run(command, capture_output=True, check=True, timeout=_TIMEOUT_S)
                known, files = json.loads(done.stdout.splitlines()[-1])
                self._known |= known
                self._files |= files
                keep_note(self._note, {"key": self._key, "files": self._files, "known": self._known})
        return [Placement(*self._known.get(text, ())) for text in texts]

    @cached_property
    def _deciding_axes(self) -> set[str]:
        """Those of texts, such as type names, and those whose first two values differ in their placement.

        To look at every value of a size would make each plan build the largest inputs.
        """
        of_texts = {name for name, values in self._axes.items() if str in map(type, values)}
        others = [name for name, values in self._axes.items() if name not in of_texts and len(values) > 1]
        first, *seconds = self._at_each([{}, *({name: self._axes[name][1]} for name in others)])
        return of_texts | {name for name, second in zip(others, seconds, strict=True) if second != first}

    def at(self, points: Iterable[Params]) -> list[Placement]:
        """An axis that a point leaves out has its first value."""
        deciding = self._deciding_axes
        return self._at_each([{name: point[name] for name in deciding & point.keys()} for point in points])


def _look(algorithm: KernelFolder, params: dict[str, Any]) -> Placement:
    from kernelsweep.backends.function.data import FunctionData
    from kernelsweep.backends.function.session import runs_on_gpu

    data = FunctionData(algorithm, problem_at(params))
    names = [each.name for each in algorithm.benchmark.candidates if runs_on_gpu(each, data.inputs)]
    return Placement(data.type_name, names)


def main(folder: str, *points: str) -> None:
    read_log.start()
    algorithm, known = KernelFolder(Path(folder)), {}
    for point in points:
        with suppress(Exception):
            known[point] = _look(algorithm, json.loads(point))
    kinds = (read_log.OPENED, read_log.MISSING, read_log.LOADED)
    opened = {name for kind, name in read_log.stop() if kind in kinds}
    # Importing a module opens only its bytecode, if that is fresh.
    modules = [module for module in list(sys.modules.values()) if isinstance(module, ModuleType)]
    sources = {vars(module).get("__file__") for module in modules}
    paths = (str(Path(path).absolute()) for path in {*opened, *sources} if isinstance(path, str))
    not_users = tuple(f"{root}/" for root in (sys.prefix, sys.base_prefix, "/proc", "/sys", "/dev"))
    files = _signatures(path for path in paths if not path.startswith(not_users))
    print("\n" + json.dumps([known, files]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # some drivers crash while they unload
