import re

import pytest
from support.rma_plans import CACHE_BYTES, configure, plan

from kernelsweep.core.errors import UserError
from kernelsweep.studies.rma.ring import Transfer


def values(jobs, axis):
    return {getattr(job.cell, axis) for job in jobs}


@pytest.mark.parametrize(
    ("hydra", "named"),
    [
        ("rma.bytes_in_exp_min=15", "rma.bytes_in_exp_min"),
        ("rma.loops=0", "rma.loops"),
        ("rma.warmup_loops=-1", "rma.warmup_loops"),
        ("rma.data_sizes=[24]", "rma.data_sizes"),
        ("rma.bytes_in_exp_max=19", "rma.segment_kb"),
        ("rma.segment_kb=8", "rma.segment_kb"),
        ("rma.used_cores=[0]", "rma.used_cores"),
        ("rma.thread_count=2048", "rma.thread_count"),
        ("rma.op_types=[]", "rma.op_types"),
        ("rma.transports=[nvshem]", "did you mean 'nvshmem'"),
        ("rma.dialect=huawei", "rma.dialect"),
        ("rma.mpi_hosts=[a,-oProxyCommand]", "rma.mpi_hosts"),
        ("rma.rings=[{loops: 0}]", "rma.rings.loops"),
    ],
)
@pytest.mark.slow
def test_bad_input_is_refused_by_name(hydra, named):
    with pytest.raises(UserError, match=re.escape(named)):
        configure(hydra)


@pytest.mark.parametrize(("cpus", "cores"), [(6, 6), (64, 32)])
@pytest.mark.slow
def test_the_default_grid_is_the_articles(cpus, cores):
    jobs = [job for job in plan("rma=default", cpus=cpus).jobs if job.cell.case != "copy"]
    assert len(jobs) == 15
    assert values(jobs, "case") == {"put", "get", "none"}
    assert values(jobs, "size") == {1024, 2048, 4096, 8192, 16384}
    assert {(job.cell.backend, job.cell.variant, job.cell.width, job.cell.cores) for job in jobs} == {
        ("shm", "simt", 32, cores)
    }


@pytest.mark.parametrize(("gpus", "link"), [(1, "loopback"), (2, "two GPUs")])
def test_a_gpu_adds_cuda_ipc_and_names_its_link(gpus, link):
    found = {(job.cell.backend, job.cell.cores, job.cell.params["link"]) for job in plan(gpus=gpus).jobs}
    assert found == {("shm", 4, "one host"), ("cuda_ipc", 32, link)}


@pytest.mark.parametrize(
    ("hydra", "machine", "reason"),
    [
        ("rma.used_cores=[5]", {}, "this machine has 4"),
        ("rma.transports=[cuda_ipc]", {}, "no NVIDIA GPU"),
        ("rma.transports=[cuda_ipc] rma.used_cores=[1e6]", {"gpus": 1}, "at most 200"),
        ("rma.transports=[mpi,nvshmem] rma.vf_types=[simd]", {"gpus": 1}, "has no simd mode"),
        ("rma.transports=[cuda_ipc] rma.vf_types=[simd]", {"gpus": 1, "major": 8}, "capability 9.0"),
        ("rma.bytes_in_exp_min=1 rma.bytes_in_exp_max=1", {}, "smaller than one 32-bit element"),
        ("rma.segment_kb=2^24", {}, "GiB of memory"),
    ],
)
@pytest.mark.slow
def test_what_cannot_run_is_skipped_with_the_reason(hydra, machine, reason):
    assert {reason in job.skip for job in plan(hydra, **machine).jobs} == {True}


def test_paper_has_every_mode_and_width_and_a_ring_beyond_the_cache():
    jobs = [job for job in plan("rma=paper", gpus=1).jobs if not job.skip]
    for backend in ("shm", "cuda_ipc"):
        own = [job for job in jobs if job.cell.backend == backend]
        assert values(own, "variant") == {"simt", "simd"}
        assert values(own, "width") == {8, 16, 32, 64}
        assert max(Transfer.of(job.cell).ring_bytes for job in own) >= 4 * CACHE_BYTES


@pytest.mark.parametrize(
    ("change", "measured_again"),
    [
        ("rma.dialect=ascend", set()),
        ("rma.bytes_in_exp_min=12", set()),
        ("rma.ub_size=32", {("cuda_ipc", "simd")}),
        ("rma.thread_count=256", {("cuda_ipc", "simt")}),
    ],
)
@pytest.mark.slow
def test_a_key_changes_only_the_cells_that_use_it(change, measured_again):
    before, after = (plan(f"rma.vf_types=[simt,simd] {more}", gpus=1).jobs for more in ("", change))
    kept = {job.shard for job in before}
    assert {(job.cell.backend, job.cell.variant) for job in after if job.shard not in kept} == measured_again
