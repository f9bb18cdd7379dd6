"""The environment variables that can change a result, as they enter a shard."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from kernelsweep.core.files import digest, file_digest
from kernelsweep.core.local_names import without_local_paths
from kernelsweep.core.salting import salted

# A cell sets or clears these itself.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "GOTO_NUM_THREADS")
PLACEMENT_VARIABLES = ("OMP_THREAD_LIMIT", "OMP_DYNAMIC", "OMP_PLACES", "OMP_PROC_BIND", "GOMP_CPU_AFFINITY")
# Compilers' caches. Those of the first kind are looked up for each build, the others once in a process.
BUILD_CACHES = (
    *("TORCHINDUCTOR_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "TRITON_CACHE_DIR", "NUMBA_CACHE_DIR"),
    *("CCACHE_DIR", "CYTHON_CACHE_DIR", "WARP_CACHE_PATH", "TI_OFFLINE_CACHE_FILE_PATH"),
)
PROCESS_CACHES = (
    *("CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "PYTORCH_KERNEL_CACHE_PATH", "POCL_CACHE_DIR"),
    *("MESA_SHADER_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH"),
)
# Caches whose folder no variable of their own can move.
NO_OTHER_CACHES = {"TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS": "0", "PYOPENCL_NO_CACHE": "1"}
_SET_FOR_CELLS = {
    *(*THREAD_VARIABLES, *PLACEMENT_VARIABLES, *BUILD_CACHES, *PROCESS_CACHES, *NO_OTHER_CACHES),
    "KMP_DUPLICATE_LIB_OK",  # by importing threadpoolctl
}

# These say where things are, or which device to take: what is found there has an identity of its own.
_PLACE = re.compile(
    r".*_(HOME|PATH|DIR|ROOT|VERSION|VISIBLE_DEVICES|DEVICE_ORDER|LICENSE\w*)|OMPI_MCA_(plm|ras)_.*"
)
# These differ from one login or batch job to the next. For the search paths, what is found on them counts.
_SESSION = re.compile(
    r"""_|HOME|USER(NAME)?|LOGNAME|HOST(NAME)?|(OLD)?PWD|SHELL|SHLVL|TMP(DIR)?|TEMP|ENVIRONMENT|CI
    |(COLOR)?TERM(_\w+|INFO\w*)?|COLUMNS|LINES|(NO_|FORCE_|CLI)COLOR\w*|\w+_COLORS|(WAYLAND_)?DISPLAY|XAUTHORITY
    |(XDG_SESSION|XDG_RUNTIME|DBUS|SSH|SLURM|PMIX?|SNAKEMAKE|PYTEST|JPY|KERNELSWEEP|CONDA)_\w+|VIRTUAL_ENV
    |\w*(HYDRA_BOOTSTRAP|HYDRA_LAUNCHER|MCA_plm|MCA_ras)\w*|MAKE(FLAGS|LEVEL)|MFLAGS
    |\w+_(VISIBLE_DEVICES|DEVICE_ORDER|DEVICE_ORDINAL)|NUMEXPR_NUM_THREADS|VECLIB_MAXIMUM_THREADS
    |PYTHON(UNBUFFERED|DONTWRITEBYTECODE)|PATH|PYTHONPATH|LD_LIBRARY_PATH|LD_PRELOAD""",
    re.VERBOSE,
)
# Any other variable may hold a secret, whatever its name starts with, so only a salted digest is stored.
_KNOWN_SETTINGS = re.compile(
    r"""GLIBC_TUNABLES|LD_BIND_NOW|MALLOC_(ARENA_MAX|(MMAP|TRIM)_THRESHOLD_|TOP_PAD_|PERTURB_)
    |PYTHON(OPTIMIZE|MALLOC|DEVMODE|TRACEMALLOC|_JIT|_GIL)
    |OMP_(WAIT_POLICY|SCHEDULE|STACKSIZE|NESTED|MAX_ACTIVE_LEVELS)|GOMP_(SPINCOUNT|STACKSIZE)
    |KMP_(AFFINITY|BLOCKTIME|LIBRARY|HW_SUBSET)|NPY_(DIS|EN)ABLE_CPU_FEATURES|NUMPY_MADVISE_HUGEPAGE
    |OPENBLAS_CORETYPE|MKL_(CBWR|DYNAMIC|ENABLE_INSTRUCTIONS|THREADING_LAYER)|BLIS_(ARCH_TYPE|NUM_THREADS)
    |NUMBA_(OPT|CPU_NAME|CPU_FEATURES|ENABLE_AVX|BOUNDSCHECK|NUM_THREADS|THREADING_LAYER(_PRIORITY)?)
    |CUDA_(LAUNCH_BLOCKING|MODULE_LOADING|DEVICE_MAX_CONNECTIONS|FORCE_PTX_JIT|CACHE_DISABLE)
    |NVIDIA_TF32_OVERRIDE|CUBLAS_WORKSPACE_CONFIG|CUPY_(TF32|ACCELERATORS)|PYTORCH_(CUDA_)?ALLOC_CONF
    |ATEN_CPU_CAPABILITY|(DNNL|ONEDNN)_MAX_CPU_ISA|TORCHINDUCTOR_(MAX_AUTOTUNE|FREEZING)
    |GALLIUM_DRIVER|LP_(NUM_THREADS|NATIVE_VECTOR_WIDTH)|POCL_DEVICES|UCX_TLS|FI_PROVIDER
    |OMPI_MCA_(osc|pml|btl)|NVSHMEM_(SYMMETRIC_SIZE|REMOTE_TRANSPORT)""",
    re.VERBOSE,
)
# Most compilers read these. A plain digest lets a colleague or a fresh CI machine use the same shards.
_NO_SECRETS = re.compile(
    r"LANG|LANGUAGE|LC_(ALL|CTYPE|MESSAGES|NUMERIC|COLLATE|TIME)|TZ|CC|CXX|CUDA_(HOME|PATH)"
    r"|CPATH|(C|CPLUS)_INCLUDE_PATH|LIBRARY_PATH"
)


def _preloaded(value: str) -> str:
    """Without kernelsweep's own library, which has no name but a descriptor's."""
    paths = [Path(name) for name in re.split("[: ]", value) if name and not name.startswith("/proc/")]
    return " ".join(f"{path.name}:{file_digest(path)}" if path.is_file() else path.name for path in paths)


def _libraries_on_path(value: str) -> str:
    """A new one may be found first. The content of those that a cell loads is among its reads."""
    paths = [path for folder in value.split(":") if folder for path in sorted(Path(folder).glob("*.so*"))]
    return f"{len(paths)} libraries:{digest([path.name for path in paths])}" if paths else ""


_BY_CONTENT = {"LD_PRELOAD": _preloaded, "LD_AUDIT": _preloaded, "LD_LIBRARY_PATH": _libraries_on_path}


def value_digest(name: str) -> str:
    """Empty for a variable that is not set."""
    if name not in os.environ:
        return ""
    plain = digest(without_local_paths(os.environ[name]))
    return plain if _KNOWN_SETTINGS.fullmatch(name) or _NO_SECRETS.fullmatch(name) else salted(name, plain)


def all_digests() -> dict[str, str]:
    return {name: value_digest(name) for name in os.environ}


def digest_among(name: str, digests: Mapping[str, str]) -> str:
    """A name such as `MY_*` stands for all that start so. Empty if none is set."""
    if not name.endswith("*"):
        return digests.get(name, "")
    names = sorted(each for each in digests if each.startswith(name[:-1]) and can_change_results(each))
    return digest([(each, digests[each]) for each in names]) if names else ""


def settings(prefixes: tuple[str, ...]) -> dict[str, str]:
    """The variables that are set and whose names start with one of `prefixes`."""
    found = {}
    for name, value in os.environ.items() if prefixes else ():
        if not value or not name.startswith(prefixes) or name in _SET_FOR_CELLS:
            continue
        if name in _BY_CONTENT:
            found[name] = _BY_CONTENT[name](value)
        elif _KNOWN_SETTINGS.fullmatch(name):
            found[name] = value
        elif not _PLACE.fullmatch(name):
            found[name] = f"digest {value_digest(name)}"
    return {name: value for name, value in found.items() if value}


def can_change_results(name: str) -> bool:
    """Whether a variable counts for a cell that has read it."""
    return name not in _SET_FOR_CELLS and not _SESSION.fullmatch(name)
