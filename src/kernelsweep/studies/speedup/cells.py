"""The speedup study's cells."""

from collections.abc import Iterator

from kernelsweep.core.errors import say
from kernelsweep.core.request import Request
from kernelsweep.planning.grid import Grid
from kernelsweep.studies.speedup.question import Question


def expand(grid: Grid) -> Iterator[Request]:
    question = Question(grid)
    for algorithm in grid.algorithms:
        for path in algorithm.unused_sources():
            say(f"{path} is not measured: no back end takes a file of that name, and no other file uses it")
        variants, cases, sizes = grid.variants(algorithm), grid.cases(algorithm), grid.sizes(algorithm)
        for request in grid.kernel_requests("speedup", algorithm, variants, cases, sizes):
            question.note(request)
            yield request
    question.check_answerable()
