import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, variant

from .spec import ARMS, WARP, multiplier, shift


@ti.func
def _step(arm: ti.template(), word: ti.u32):
    shifted = word >> ti.u32(ti.static(shift(arm)))
    if ti.static(arm % 2):
        shifted = word << ti.u32(ti.static(shift(arm)))
    return (word ^ shifted) * ti.u32(ti.static(multiplier(arm)))


@ti.func
def _arm(arm: ti.template(), word: ti.u32, steps: ti.i32):
    for _ in range(steps):
        word = _step(arm, word)
    return word


@variant("taichi_cpu", "taichi_cuda")
def branches(run: TaichiSession) -> Call:
    params, n, period = run.problem.params, run.size, len(run.inputs["words"])
    work, on_gpu, paths = params["work"], params["on_gpu"], params["paths"]
    run_length = WARP if params["condition"] == "by_warp" else 1
    run.launch_whole_grids()

    @ti.kernel
    def kernel(
        steps: ti.i32, words: ti.types.ndarray(), conditions: ti.types.ndarray(), out: ti.types.ndarray()
    ):
        ti.loop_config(block_dim=256)
        for i in range(n):
            taken = ti.u32(i) // run_length % 2
            if ti.static(not on_gpu):
                taken = ti.u32(conditions[i])
            word = words[i & (period - 1)]
            if ti.static(work == "parity"):
                if taken == 0:  # noqa: SIM108
                    word = ti.u32(0)
                else:
                    word = ti.u32(1)
            elif ti.static(work == "heavy"):
                if taken == 0:  # noqa: SIM108
                    word = _arm(0, word, steps)
                else:
                    word = _arm(1, word, steps)
            elif ti.static(work == "branch_free"):
                other = word
                for _ in range(steps):
                    word, other = _step(0, word), _step(1, other)
                word = ti.select(taken == 0, word, other)
            else:
                taken = (ti.u32(i) // WARP + ti.u32(i) % paths) % ARMS
                for arm in ti.static(range(ARMS)):
                    if taken == arm:
                        word = _arm(arm, word, steps)
            out[i] = word

    words = run.array("words")
    conditions = words if on_gpu else run.array("conditions")  # a GPU kernel never reads them
    arguments = (int(run.inputs["steps"]), words, conditions, run.array("out"))
    return lambda: kernel(*arguments)
