"""A user's own algorithm gets every check that it can, and no false alarm."""

import re
import signal

import pytest
from support import needs

SPEC = """
import numpy as np
from kernelsweep.plugin import Cost, Expected
SIZES = {"smoke": [1000]}
def inputs(problem):
    random = np.random.default_rng(3)
    return {"x": random.random(problem.size, problem.dtype), "w": random.random(1, problem.dtype) + 2}
def outputs(problem): return {"out": (problem.size,)}
def reference(problem, inputs): return {"out": Expected(inputs["x"].astype(float) * inputs["w"], 1e-6)}
def cost(problem): return Cost(flops=1, bytes=1, footprint=1, memory_bound=False)
"""
IN_PLACE = SPEC.replace('"out"', '"x"').replace("1e-6", "1e-5")
HEAD = "import time, numpy as np\nfrom kernelsweep.plugin import variant\n"
VARIANTS = """
@variant("numpy")
def bound(run):
    x, w, out = run.array("x"), run.array("w"), run.array("out")
    return lambda: np.multiply(x, w, out=out)

@variant("numpy")
def weight_built_in(run):
    x, w, out = run.array("x"), float(run.inputs["w"][0]), run.array("out")
    return lambda: np.multiply(x, w, out=out)

@variant("numpy")
def hosts_own_arrays(run):
    out = run.array("out")
    return lambda: np.multiply(run.inputs["x"], run.inputs["w"], out=out)

@variant("numpy")
def done_in_set_up(run):
    answer, out = run.inputs["x"] * run.inputs["w"], run.array("out")
    return lambda: np.copyto(out, answer)

@variant("numpy")
def before_its_scratch(run):
    call, scratch = bound(run), run.scratch(4)
    return lambda: (call(), np.lib.stride_tricks.as_strided(scratch, (2,), (-4,)).fill(0))
"""
GRID = "studies=[speedup] algorithms=[mine] timing=[external] backends="


def measure(project, spec, variants, more=""):
    project.write({"kernels/mine/spec.py": spec, "kernels/mine/library.py": HEAD + variants})
    return {shard["variant"]: shard for shard in project.measure(f"{GRID}numpy {more}")}


@pytest.mark.slow
def test_an_unedited_spec_gets_unseen_inputs_and_the_shard_says_what_was_checked(project):
    shards = measure(project, SPEC, VARIANTS)
    common = ["whole outputs", "inputs unchanged", "guard bytes"]
    for name, unseen in (("bound", "x, w"), ("weight_built_in", "x"), ("hosts_own_arrays", "x, w")):
        assert shards[name]["status"] == "ok"
        assert shards[name]["details"]["checked"][:4] == [*common, f"unseen inputs {unseen}"]
    assert shards["weight_built_in"]["details"]["checked"][-1] == "another set-up with w"
    assert "works in set-up" in shards["done_in_set_up"]["reason"]
    assert "before the start of a scratch array" in shards["before_its_scratch"]["reason"]


@pytest.mark.slow
def test_a_spec_with_one_set_of_inputs_says_so(project):
    spec = SPEC.replace("np.random.default_rng(3)", "np.random.Generator(np.random.PCG64(3))")
    shard = measure(project, spec, VARIANTS.partition("\n\n@")[0])["bound"]
    assert shard["status"] == "ok" and "outputs written anew" in shard["details"]["checked"]


@pytest.mark.slow
def test_an_update_in_place_that_would_overflow_starts_afresh_in_every_call(project):
    variant = '@variant("numpy")\ndef growing(run):\n    x, w = run.array("x"), run.array("w")\n'
    variant += "    return lambda: np.multiply(x, w, out=x)\n"
    shard = measure(project, IN_PLACE, variant, "sampling.min_samples=200")["growing"]
    assert shard["status"] == "ok" and len(shard["samples_s"]) >= 8


@pytest.mark.slow
def test_the_check_command_covers_both_widths_and_names_a_wrong_kernel(project):
    needs("cc")
    project.edit("kernels/saxpy/cpu.c", "i < n; i++", "i < n - (WIDTH == 64); i++")
    grid = ["algorithms=saxpy", "backends=[c,numpy]", "sizes.saxpy=[5003]", "cases.saxpy=['']"]
    output = project.run("-m", "kernelsweep", "check", *grid, status=1)
    assert "8 cells: 6 ok, 0 skipped, 2 wrong" in output and re.search(
        r"c tuned .*64-bit.*: wrong: y.5002", output
    )
    assert not project.shard_files()


@pytest.mark.slow
def test_a_resumed_check_runs_only_what_has_not_passed_and_a_crowded_cell_runs_alone(project):
    calls = project.folder.parent / "calls"
    variants = f"""
from kernelsweep.plugin import variant

def noted(run, name):
    with open({str(calls)!r}, "a+") as file:
        if run.inputs["value"] == run.data.inputs["value"]:  # not in the set-up on further inputs
            print(name, file=file)
        file.seek(0)
        if name == "greedy" and file.read().count(name) < 2:
            raise MemoryError
    out = run.array("out")
    return lambda: out.fill(run.inputs["value"] + (name == "broken"))
"""
    for name in ("sound", "broken", "greedy"):
        variants += f'\n@variant("numpy")\ndef {name}(run):\n    return noted(run, "{name}")\n'
    project.write({"kernels/fill/library.py": variants})
    project.edit("kernels/fill/spec.py", "[1, 1031]", "[9]")
    check = ["-m", "kernelsweep", "check", "algorithms=fill", "backends=numpy", "sizes.fill=9", "widths=32"]
    for flags, run in ((["--jobs", "2"], "broken greedy greedy sound"), (["--resume"], "broken")):
        calls.write_text("")
        assert "3 cells: 2 ok, 0 skipped, 1 wrong, 0 failed" in project.run(*check, *flags, status=1)
        assert sorted(calls.read_text().split()) == run.split()


@pytest.mark.slow
def test_ctrl_c_ends_a_check_without_a_traceback(project):
    sizes = ",".join(map(str, range(9, 200)))
    process = project.start(
        "-m", "kernelsweep", "check", "algorithms=fill", "backends=numpy", f"sizes.fill=[{sizes}]"
    )
    assert process.stdout.readline().startswith("[1/")
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[0] and process.returncode == 130


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_pytorch(project, device):
    needs("torch")
    project.environment |= {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
    variants = (
        VARIANTS.partition("\n\n@")[0].replace('"numpy"', '"torch"').replace("np.multiply", "run.xp.mul")
    )
    variants += '\n@variant("torch")\ndef spoiling(run):\n    call, w = bound(run), run.array("w")\n'
    variants += "    return lambda: (call(), w.mul_(1.0001))\n"
    project.write({"kernels/mine/spec.py": SPEC, "kernels/mine/library.py": HEAD + variants})
    right, spoiling = project.measure(f"{GRID}torch")
    assert (right["status"], right["cores"] is None) == ("ok", device == "cuda")
    assert "guard bytes" in right["details"]["checked"] and "changed its input w" in spoiling["reason"]


@pytest.mark.gpu
def test_work_left_on_a_second_stream_is_waited_for_and_large_arrays_are_checked_on_the_device(project):
    variants = """
import cupy
@variant("cupy")
def second_stream(run):
    x, w, out, stream = run.array("x"), run.array("w"), run.array("out"), cupy.cuda.Stream(non_blocking=True)
    def call():
        with stream:
            cupy.multiply(x, w, out=out)
    return call

def late(run, change):
    call, calls = second_stream(run), []
    return lambda: (call(), run.synchronize(), calls.append(1), len(calls) > 3 and change())

@variant("cupy")
def one_output_bit(run): return late(run, lambda: run.array("out")[77:78].fill(9))

@variant("cupy")
def one_input(run): return late(run, lambda: run.array("x")[-1:].fill(0.5))
"""
    project.write({"kernels/mine/spec.py": SPEC, "kernels/mine/library.py": HEAD + variants})
    right, output, source = project.measure(f"{GRID}cupy sizes.mine=2^25")
    assert right["status"] == "ok" and min(right["samples_s"]) > 2**28 / 1e13  # no memory is that fast
    assert "right calls, out[77]" in output["reason"] and "changed its input x" in source["reason"]
