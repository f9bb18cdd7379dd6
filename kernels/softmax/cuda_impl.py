import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div, variant

_FEWEST_THREADS = 16  # one for each value that may lie before or after a row's packs
_SMALLEST_BLOCK, _LARGEST_BLOCK, _LARGEST_CLUSTER = 128, 512, 8
_THREADS_OF_64_REGISTERS = 1024


@variant(
    "cuda",
    search=[
        {"packs": 8, "team": 256},
        {"packs": 4, "team": 256},
        {"packs": 8, "team": 128},
        {"packs": 16, "team": 128},
    ],
)
def tuned(run: CudaSession, packs: int, team: int) -> Call:
    """A thread holds up to `packs` packs. A row that needs over `team` threads gets a cluster of blocks."""
    rows, columns = run.problem.params["shape"]
    in_row = max(columns * run.problem.itemsize // 16, 1)
    threads = max(1 << (ceil_div(in_row, packs) - 1).bit_length(), _FEWEST_THREADS)
    cluster = min(ceil_div(threads, team), _LARGEST_CLUSTER) if run.job.details["major"] >= 9 else 1
    team = min(threads // cluster, _LARGEST_BLOCK)
    rounds = ceil_div(in_row, team * cluster * packs)
    packs, block = ceil_div(in_row, team * cluster * rounds), max(team, _SMALLEST_BLOCK)
    resident = _THREADS_OF_64_REGISTERS // block // ceil_div(packs, 8)
    shape = {"TEAM": team, "CLUSTER": cluster, "PACKS": packs, "ROUNDS": rounds}
    kernel = run.kernel("softmax", BLOCK=block, RESIDENT=resident, **shape)
    blocks = ceil_div(rows, block // team) * cluster
    arguments = (run.array("x"), run.array("y"), np.int64(rows), np.int32(columns))
    return lambda: kernel((blocks,), (block,), arguments)
