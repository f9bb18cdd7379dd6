"""The libraries and the GPU that the RMA study's transports need."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from kernelsweep.core.probe import Fact, Facts, Probe
from kernelsweep.machine.advice import ReviewedProbe, lacking
from kernelsweep.machine.probes.nvidia import why_it_cannot_target


def find_mpi_tool(name: str) -> Path | None:
    """`mpicc` or `mpiexec`, both from one installation: this Python's if it has one, else the PATH's."""
    folders = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    compiler = shutil.which("mpicc", path=folders)
    found = compiler and shutil.which(name, path=Path(compiler).parent)
    return Path(found) if found else None


def find_nvcc() -> Path | None:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    found = shutil.which("nvcc") or shutil.which("nvcc", path=toolkit)
    return Path(found) if found else None


def find_nvshmem() -> Path | None:
    """The folder with the library's include/ and lib/: NVSHMEM_HOME, or the Python package's."""
    homes = [Path(os.environ["NVSHMEM_HOME"])] if "NVSHMEM_HOME" in os.environ else []
    homes += [Path(folder, "nvidia", "nvshmem") for folder in sys.path]
    return next((home.absolute() for home in homes if (home / "include" / "nvshmem.h").exists()), None)


def _version_text(tool: Path) -> str:
    try:
        done = subprocess.run(
            [tool, "--version"], capture_output=True, text=True, errors="replace", timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout


def _mpi() -> Fact:
    compiler, launcher = find_mpi_tool("mpicc"), find_mpi_tool("mpiexec")
    if not compiler or not launcher:
        return Fact(missing="no MPI: mpicc and mpiexec are not installed")
    compiler_version, about = _version_text(compiler), _version_text(launcher)
    release = re.search(r"\d+\.\d+(\.\d+)?", about)
    if not compiler_version or not release:
        return Fact(
            missing="MPI is installed, but its mpicc or mpiexec cannot be run; is there a C compiler?"
        )
    name = "MPICH" if "HYDRA" in about else about.split(release[0])[0].strip()
    return Fact(name, f"{name} {release[0]}, {compiler_version.splitlines()[0]}")


def _nvshmem() -> Fact:
    home, nvcc = find_nvshmem(), find_nvcc()
    if not home:
        return Fact(missing="NVSHMEM is not installed")
    compiler = re.search(r"V(\d[\d.]+)", _version_text(nvcc)) if nvcc else None
    if not compiler:
        return Fact(missing="NVSHMEM's device calls need nvcc, which is not installed")
    header = (home / "include" / "non_abi" / "nvshmem_version.h").read_text()
    version = ".".join(re.findall(r"#define NVSHMEM_VENDOR_(?:MAJOR|MINOR|PATCH)_VERSION\s+(\d+)", header))
    return Fact("NVSHMEM", f"NVSHMEM {version}, nvcc {compiler[1]}", {"nvcc": compiler[1]})


def _nvcc_against_the_gpu(fact: Fact, machine: Facts) -> Fact:
    if obstacle := why_it_cannot_target(fact.details["nvcc"], machine["cuda"]):
        return lacking(
            f"nvcc does not fit: {obstacle[0]}", f"put the nvcc of CUDA {obstacle[1]} first on PATH"
        )
    return fact


def why_the_gpu_is_too_old(gpu: Fact) -> str:
    if gpu.missing or gpu.details["major"] >= 7:
        return ""
    return "the GPU's barrier needs acquire and release instructions, which came with compute capability 7.0"


def _gpu_transports(fact: Fact, machine: Facts) -> Fact:
    """For `doctor` alone: each cell asks the probes that it needs."""
    for name in ("cuda", "cuda_bindings"):
        if machine[name].missing:
            return lacking(machine[name].missing, "see the cuda back end above")
    if reason := why_the_gpu_is_too_old(machine["cuda"]):
        return Fact(missing=reason)
    return Fact(identity=machine["cuda_bindings"].identity)


PROBES = {
    "mpi": Probe(
        "RMA over MPI windows (optional)",
        _mpi,
        "./bootstrap pip install mpich",
        variables=("MPIR_CVAR_", "MPICH_", "OMPI_MCA_", "UCX_", "FI_"),
    ),
    "rma_gpu": ReviewedProbe(
        "RMA on the GPU", Fact, "use a GPU from Volta on; RMA on the CPU runs here", review=_gpu_transports
    ),
    "nvshmem": ReviewedProbe(
        "RMA over NVSHMEM (optional)",
        _nvshmem,
        "run ./bootstrap on a machine with an NVIDIA driver, and install the CUDA toolkit's nvcc",
        variables=("NVSHMEM_", "NVCC_"),
        review=_nvcc_against_the_gpu,
    ),
}
