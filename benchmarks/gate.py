"""Measures how often `kernelsweep gate` fails on unchanged code, and how often it finds a planted slowdown.

Usage: python benchmarks/gate.py                                (15% on one core; about 12 minutes)
       python benchmarks/gate.py --backend cuda --slowdown 2 --minutes 3

At most 1 gate in 20 may fail where only a comment was added, and 9 in 10 must find the slowdown. Exits with 1
where a target is missed.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from kernelsweep.commands.gate.rounds import Duel
from kernelsweep.commands.gate.session import open_gate
from kernelsweep.commands.gate.table import comparison, unjudged

ROOT = Path(__file__).resolve().parents[1]
MOST_FAILED, LEAST_FOUND = 1 / 20, 9 / 10
# Each pass does the same work, so their number sets the time and leaves the result alone.
PASSES = 400
SIZES = {"c": 2**15, "cuda": 2**20}
KERNEL = {
    "spec.py": """import numpy as np
from kernelsweep.plugin import Cost, Expected, uniform

SIZES = {"smoke": [1024]}
def inputs(problem): return {"x": uniform(problem.size, 1, 2, problem.dtype, seed=0)}
def outputs(problem): return {"y": (problem.size,)}
def reference(problem, inputs):
    return {"y": Expected(inputs["x"].astype(np.float64) ** 2 + 1, tolerance=20 * problem.eps)}
def cost(problem):
    moved = 2 * problem.size * problem.itemsize
    return Cost(flops=2 * problem.size, bytes=moved, footprint=moved, memory_bound=False)
""",
    "cpu.c": """void run(int64_t n, const real *x, real *y) {
  for (int pass = 0; pass < PASSES; pass++) {
    for (int64_t i = 0; i < n; i++) y[i] = x[i] * x[i] + 1;
    __asm__ volatile("" ::: "memory");
  }
}
""",
    "cuda.cu": """extern "C" __global__ void passes(const volatile real *x, volatile real *y, long long n) {
  const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
#pragma unroll 1
  for (int pass = 0; pass < PASSES; pass++) {
    const real value = x[i];
    y[i] = value * value + 1;
  }
}
""",
    "cuda_impl.py": """import numpy as np
from kernelsweep.plugin import ceil_div, variant

@variant("cuda")
def tuned(run):
    kernel, arguments = run.kernel("passes"), (run.array("x"), run.array("y"), np.int64(run.size))
    return lambda: kernel((ceil_div(run.size, 256),), (256,), arguments)
""",
}


def make_repository(folder: Path, slowdown_pct: float) -> None:
    def git(*arguments: str) -> None:
        command = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org", *arguments]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    shutil.copytree(ROOT / "config", folder / "config")
    (kernel := folder / "kernels" / "passes").mkdir(parents=True)
    git("init")
    for tag, extra_pct in (("first", 0), ("commented", 0), ("slowed", slowdown_pct)):
        for name, text in KERNEL.items():
            comment = "" if name.endswith(".py") else f"// {tag}\n"
            passes = round(PASSES * (1 + extra_pct / 100))
            (kernel / name).write_text(comment + text.replace("PASSES", str(passes)))
        git("add", ".")
        git("commit", "-m", tag)
        git("tag", tag)


def run_gates(options: argparse.Namespace, folder: Path) -> dict[str, list[list[Duel]]]:
    """The two kinds of gate are spread evenly over the time, so that both meet the same machine."""
    ends = time.monotonic() + 60 * options.minutes
    grid = (
        f"sweep=smoke studies=speedup backends={options.backend} timing=kernel cores=1 spot_checks.cores=[] "
        f"spot_checks.algorithms=[] sizes.passes={SIZES[options.backend]}"
    )
    counts = {"commented": options.unchanged, "slowed": options.slowed}
    turns = sorted((number / count, kind) for kind, count in counts.items() for number in range(count))
    gates: dict[str, list[list[Duel]]] = {kind: [] for kind in counts}
    with (
        open_gate(folder, ("first", "commented"), grid.split()) as commented,
        open_gate(folder, ("first", "slowed"), grid.split()) as slowed,
    ):
        kinds = {"commented": (commented, options.unchanged_limit), "slowed": (slowed, options.time_limit)}
        for kind in (kind for _, kind in turns if time.monotonic() < ends):
            gate, seconds = kinds[kind]
            duels = gate.measure(gate.cells, options.tolerance, options.tolerance, seconds)
            for shard in (shards[-1] for duel in duels for shards in duel.shards.values()):
                if shard["status"] != "ok":
                    sys.exit(f"the kernel is {shard['status']}: {shard['reason']}")
            gates[kind].append(duels)
    return gates


def report(title: str, gates: list[list[Duel]], tolerance_pct: float, least: float, most: float) -> bool:
    cells = [comparison(duels, tolerance_pct).cells.iloc[0] for duels in gates]
    if not cells:
        print(f"MISSED {title}: no gate ran")
        return False
    verdicts, ratios = [cell["verdict"] for cell in cells], [cell["ratio"] for cell in cells]
    pairs = [len(duels[0].logs) for duels in gates]
    blind = sum(bool(unjudged(duels, tolerance_pct)) for duels in gates)  # these fail too, but find nothing
    met = (
        least <= verdicts.count("slower") / len(cells)
        and (verdicts.count("slower") + blind) / len(cells) <= most
    )
    print(
        f"{'met   ' if met else 'MISSED'} {title}: {verdicts.count('slower')} of {len(cells)} gates failed, "
        f"{blind} more for too few pairs, "
        f"{verdicts.count('inconclusive')} inconclusive; ratios {min(ratios):.3f} to {max(ratios):.3f}; "
        f"{min(pairs)} to {max(pairs)} pairs, median {statistics.median(pairs):g}"
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--backend", choices=SIZES, default="c")
    parser.add_argument("--slowdown", type=float, default=15, help="percent, in steps of 0.25")
    parser.add_argument("--tolerance", type=float, help="the gate's; default: a third of the slowdown")
    parser.add_argument("--unchanged", type=int, default=20, help="gates on unchanged code")
    parser.add_argument("--slowed", type=int, default=10, help="gates on the slower code")
    parser.add_argument("--time-limit", type=float, default=40, help="seconds for a gate on the slower code")
    parser.add_argument("--unchanged-limit", type=float, default=20, help="seconds for one on unchanged code")
    parser.add_argument("--minutes", type=float, default=12, help="start no gate after this")
    options = parser.parse_args()
    if options.tolerance is None:
        options.tolerance = options.slowdown / 3
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as scratch:
        make_repository(Path(scratch), options.slowdown)
        gates = run_gates(options, Path(scratch))
    quiet = report("unchanged code", gates["commented"], options.tolerance, 0, MOST_FAILED)
    found = report(f"{options.slowdown:g}% slower", gates["slowed"], options.tolerance, LEAST_FOUND, 1)
    return 0 if quiet and found else 1


if __name__ == "__main__":
    sys.exit(main())
