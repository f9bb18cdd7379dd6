"""Siblings run the same code on the same problem, so what is wrong in one of them is wrong in all."""

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.cell import Cell
from kernelsweep.core.files import canonical_json

_STUDIES_OF_ALGORITHMS = ("speedup", "roofline", "aot")


def sibling_key(cell: Cell, device: str) -> tuple[object, ...]:
    """Siblings may differ in their timer, and an algorithm's also in study, launcher and cores.

    In the other studies, such as RMA, the cores are a part of the problem.
    """
    problem = (device, cell.algorithm, cell.case, cell.size, cell.width, canonical_json(cell.params))
    if cell.study not in _STUDIES_OF_ALGORITHMS:
        return *problem, cell.backend, cell.variant, cell.toolchain, cell.study, cell.cores
    backend = all_backends().get(cell.backend)
    written_for = backend.variants_of if backend and backend.launcher == "native" else ""
    return *problem, written_for or cell.backend, cell.variant, cell.toolchain
