"""The `mpi` transport: MPI_Put or MPI_Get, then a flush, on windows under a passive-target lock.

`measure` starts this module twice through mpiexec.
"""

import ctypes
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.measure.processes import die_with, remove_own_names
from kernelsweep.studies.rma.ring import RmaOptions, Transfer
from kernelsweep.studies.rma.transports.build import build_library
from kernelsweep.studies.rma.transports.cpu import C_FLAGS, LINK_FLAGS, CpuEndpoint, cpu_outcome
from kernelsweep.studies.rma.transports.processes import become_pe
from kernelsweep.studies.rma.transports.protocol import Report, take_part

_ANSWER = "kernelsweep reports: "
_PASSIVE_REPORT_BYTES = 4096
_MOST_MPICH_CHANNELS = 64


class _Mpi(CpuEndpoint):
    addresses = (0, 0)

    def open(self, rank: int, transfer: Transfer) -> None:
        self.held = (rank,)
        self.library.add_segment.restype = ctypes.c_void_p
        length = ctypes.c_uint64(transfer.piece_bytes(transfer.cores))
        self._segments = [self.library.add_segment(length) for _ in range(transfer.cores)]

    def pieces(self, pe: int) -> list[int]:
        return self._segments

    def barrier(self) -> None:
        self.library.barrier()

    def report_of_passive_pe(self, own: Report) -> Report:
        text = json.dumps(own).encode() if self.held == (1,) else b""
        shared = ctypes.create_string_buffer(text, _PASSIVE_REPORT_BYTES)
        self.library.copy_from_passive_pe(shared, len(shared))
        return json.loads(shared.value)


def _be_rank(library: Path, transfer: Transfer) -> None:
    die_with(os.getppid())
    if transfer.cores > 1:  # MPICH has a lock for each of these channels, and by default one channel
        os.environ.setdefault("MPIR_CVAR_CH4_NUM_VCIS", str(min(transfer.cores + 1, _MOST_MPICH_CHANNELS)))
    endpoint = _Mpi(library)
    rank = endpoint.library.start(transfer.cores)
    remove_own_names("mpich_")
    if rank < 0:
        print(f"\n{_ANSWER}[]", flush=True)
        return
    become_pe(rank)
    if bool(endpoint.library.on_one_host()) != (transfer.link == "one host"):
        sys.exit(f"error: the PEs were planned for {transfer.link}, but mpiexec placed them otherwise")
    endpoint.open(rank, transfer)
    remove_own_names("mpich_")
    own = take_part(endpoint, transfer)
    passive = endpoint.report_of_passive_pe(own)
    if rank == 0:
        print(f"\n{_ANSWER}{json.dumps([own, passive])}", flush=True)
    endpoint.library.finish()


def _launch(command: list[str]) -> list[Report]:
    # mpiexec puts its ranks in sessions of their own, so each link of the chain must die with its parent.
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        preexec_fn=partial(die_with, os.getpid()),
    )
    answers = [line.removeprefix(_ANSWER) for line in done.stdout.splitlines() if line.startswith(_ANSWER)]
    if answers and not json.loads(answers[0]):
        raise Skip("this MPI library cannot be called from several threads, so it runs on one core only")
    if done.returncode or not answers:
        print(done.stdout, done.stderr, file=sys.stderr)
        lines = (done.stderr + done.stdout).splitlines()
        cause = next((line for line in lines if "error" in line.lower() or "signal" in line), "no message")
        raise RuntimeError(f"a PE died, and mpiexec ended with status {done.returncode}: {cause.strip()}")
    return json.loads(answers[0])


def measure(job: Job[RmaOptions]) -> Outcome:
    from kernelsweep.studies.rma.probes import find_mpi_tool

    cell, hosts = job.cell, job.options["hosts"]
    # No flag for this CPU: the other host may have another, and the library does the copying.
    flags = [*C_FLAGS, "-DGET" if cell.case == "get" else "-DPUT"]
    flags += [f"-DELEMENT=MPI_UINT{cell.width}_T", f"-DWIDTH={cell.width}"]
    built = build_library(job, "native/mpi.c", flags, LINK_FLAGS, [str(find_mpi_tool("mpicc"))])
    launcher = [str(find_mpi_tool("mpiexec")), "-n", "2", "--bind-to", "none"]
    launcher += ["-host", ",".join(hosts)] if hosts else []
    rank = [sys.executable, "-m", __name__, str(built.path), json.dumps(vars(Transfer.of(cell)))]
    return cpu_outcome(job, _launch([*launcher, *rank]), built)


if __name__ == "__main__":
    _be_rank(Path(sys.argv[1]), Transfer(**json.loads(sys.argv[2])))
