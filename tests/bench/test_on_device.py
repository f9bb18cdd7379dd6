"""The checks give the host's verdicts on a `DeviceArray`. Tensors on the CPU stand in for a GPU's."""

import pickle

import numpy as np
import pytest
from support import needs

from kernelsweep.backends.function.arguments import Argument
from kernelsweep.measure import device_array, foreign, variation
from kernelsweep.measure.check import Expected, compare
from kernelsweep.measure.device_array import DeviceArray

pytestmark = pytest.mark.slow


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def keep_on_device(monkeypatch, torch):
    def staying(arrays):
        tensors = {name: each for name, each in arrays.items() if torch.is_tensor(each)}
        return [name for name, each in tensors.items() if each.is_floating_point() and each.numel() > 100]

    monkeypatch.setattr(foreign, "_staying_on_device", staying)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_a_comparison_and_a_variation_are_the_hosts_and_download_no_array(torch, monkeypatch, dtype):
    exact = torch.randn(30, 40, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    outputs = [exact.to(getattr(torch, dtype), copy=True) for _ in range(4)]
    outputs[1][3, 4], outputs[2][5, 6], outputs[3][7, 8] = 0, torch.nan, torch.inf

    def judged(kind):
        expected = Expected(kind(exact), np.abs(kind(exact)) / 100)
        checks = [compare("x", kind(each), expected) for each in outputs]
        return checks, variation.scaled(kind(outputs[3]), 0.4)

    checks, scaled = judged(foreign.to_numpy)
    with monkeypatch.context() as patch:
        patch.setattr(DeviceArray, "_host", property(lambda array: pytest.fail("a download")))
        device_checks, device_scaled = judged(DeviceArray)
    assert [check.passed for check in checks] == [True, False, False, False] and device_checks == checks
    assert pickle.loads(pickle.dumps(device_scaled)).tobytes() == scaled.tobytes()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_verdicts_are_the_hosts(torch, verdicts, monkeypatch, dtype):
    a, b = torch.randn(2, 160, 160, generator=torch.Generator().manual_seed(0)).to(getattr(torch, dtype))
    kept = []
    groups = [
        {
            "right": lambda a, b: (a.double() @ b.double()).to(a.dtype),
            "reordered": lambda a, b: (a.flip(1).float() @ b.flip(0).float()).to(a.dtype),
            "term": lambda a, b: (a[:, 1:].float() @ b[1:].float()).to(a.dtype),
            "stale": lambda a, b: (kept or kept.append(a @ b) or kept)[0],
        },
        {
            "right": lambda a, b: a.where(b > 0, -torch.inf),
            "in place": lambda a, b: a.masked_fill_(b <= 0, -torch.inf),
            "nan": lambda a, b: a.where(b > 0, torch.nan),
        },
        {"right": lambda a, b: a.sum(1), "term": lambda a, b: a[:, 1:].sum(1)},
    ]
    on_host = [verdicts(group, (a, b)) for group in groups]
    keep_on_device(monkeypatch, torch)
    kept.clear()
    assert [verdicts(group, (a, b)) for group in groups] == on_host
    right = [name for found in on_host for name, verdict in found.items() if verdict == "ok"]
    assert right == ["right", "reordered", "right", "in place", "right"]


def test_no_whole_array_is_downloaded_even_for_a_derived_tolerance(torch, verdicts, monkeypatch):
    a, b = torch.randn(2, 400, 400)
    downloaded, download = [], device_array.download
    monkeypatch.setattr(
        device_array, "download", lambda tensor: downloaded.append(tensor) or download(tensor)
    )
    keep_on_device(monkeypatch, torch)
    # As on a GPU, where an argument is not copied into the host's guarded memory.
    monkeypatch.setattr(Argument, "_make", lambda argument, values: values.tensor.clone())
    assert verdicts([lambda a, b: (a @ b)[:, :399]], (a, b)) == {"lambda": "ok"}
    assert downloaded and max(tensor.numel() for tensor in downloaded) < 400 * 399


ON_GPU = """
import cupy, numpy as np, torch, kernelsweep as ks

def statuses(candidates, inputs, **options):
    result = ks.bench(candidates, inputs, timing="external", budget_s=0.01, **options)
    print(result)
    return [shard["status"] for shard in result.shards]

for dtype in (torch.float32, torch.bfloat16):
    a, b = torch.randn(2, 640, 640, device="cuda", dtype=dtype)
    products = [torch.mm, lambda a, b: a.flip(1) @ b.flip(0), lambda a, b: a[:, 1:] @ b[1:]]
    assert statuses(products, (a, b)) == statuses(products, (a, b.T)) == ["ok", "ok", "wrong"]
twice = [
    lambda x: x * 2,
    lambda x: x.mul_(2),
    ks.candidate(lambda x: x + x, convert=np.asarray),
    ks.candidate(lambda x: x + x, convert=cupy.asarray),
    lambda x: x * 2.001,
]
assert statuses(twice, lambda: (torch.randn(1 << 19, device="cuda"),)) == [*["ok"] * 4, "wrong"]
sums = [torch.sum, lambda x: x.flip(0).sum(), lambda x: x.sum() - x[777]]
assert statuses(sums, (torch.rand(1 << 19, device="cuda"),)) == ["ok", "ok", "wrong"]
"""


@pytest.mark.gpu(alone=True)
def test_large_tensors_on_a_gpu(project):
    needs("torch", "cupy")
    project.write({"try.py": ON_GPU})
    print(project.run("try.py"))
