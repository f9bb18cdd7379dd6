"""`bench`: ordinary functions, measured in the caller's process by the harness that a sweep uses."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from kernelsweep.backends.function.benchmark import Benchmark, Candidate, Function
from kernelsweep.core.errors import UserError
from kernelsweep.core.spec import Cost
from kernelsweep.in_process.result import Result
from kernelsweep.in_process.running import measure
from kernelsweep.measure.sampling import Sampling


def bench(
    candidates: Sequence[Function | Candidate] | Mapping[str, Function | Candidate] | Benchmark,
    inputs: Sequence[Any] | Function | None = None,
    axes: Mapping[str, Iterable[Any]] | None = None,
    reference: Function | Candidate | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    check: Function | str | None = None,
    cost: Cost | Callable[..., Cost] | None = None,
    timing: str | Sequence[str] | None = None,
    cache: str | None = None,
    *,
    name: str = "bench",
    budget_s: float = 0.2,
) -> Result:
    """Check and time functions in this process. It writes no file.

    `candidates` is a list of functions, or a dict by name, and the first is the baseline. It may also be a
    `Benchmark`. `inputs` is a tuple of arguments, or a function of the `axes` that returns one. Results are
    compared with `reference`, or else with the first candidate, run in float64. `budget_s` is the time for
    each candidate's samples. docs/bench.md explains the rest.
    """
    if not (isinstance(budget_s, int | float) and budget_s > 0):
        raise UserError(f"`budget_s` must be a number of seconds above 0, not {budget_s!r}")
    if isinstance(candidates, Benchmark):
        benchmark = candidates
    elif inputs is None:
        raise UserError("`bench` needs `inputs`: a tuple of arguments, or a function that returns one")
    else:
        benchmark = Benchmark(candidates, inputs, axes, reference, rtol, atol, check, cost, timing, cache)
    return Result(measure(benchmark, name, Sampling(budget_s=budget_s)))
