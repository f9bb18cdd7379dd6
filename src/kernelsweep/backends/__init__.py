"""The back ends that run plug-in kernels. Only `Backend.open` imports their libraries."""

import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

INCLUDE = Path(__file__).with_name("include")


@dataclass(frozen=True)
class Backend:
    """`device` and `needs` name probes; `sources` are a plug-in's files that it compiles or imports."""

    module: str
    session: str
    device: str
    needs: tuple[str, ...]
    kernel_timer: str | None
    sources: tuple[str, ...]
    helpers: tuple[str, ...] = ()

    @property
    def code(self) -> tuple[str, ...]:
        """The package's files, as glob patterns, that decide what this back end measures."""
        files = (
            "__init__.py",
            "session.py",
            "flush.py",
            "cuda_driver.py",
            f"{self.module}.py",
            *self.helpers,
        )
        return ("plugin.py", *(f"backends/{file}" for file in files))

    def open(self, *arguments: Any) -> Any:
        return getattr(importlib.import_module(f"{__name__}.{self.module}"), self.session)(*arguments)


_TAICHI, _LIBRARY = ("taichi*.py",), ("library*.py",)

BACKENDS = {
    "taichi_cpu": Backend("taichi", "TaichiCpuSession", "cpu", ("taichi",), "cpu_kernel", _TAICHI),
    "taichi_cuda": Backend("taichi", "TaichiCudaSession", "cuda", ("taichi",), "cupti", _TAICHI),
    "taichi_vulkan": Backend("taichi", "TaichiVulkanSession", "vulkan", ("taichi",), "vulkan", _TAICHI),
    "cuda": Backend(
        "cupy", "CudaSession", "cuda", ("cupy",), "cupti", ("cuda*.py", "*.cu", "*.cuh"), ("include/*/*.cuh",)
    ),
    "cupy": Backend("cupy", "CupySession", "cuda", ("cupy",), "cupti", _LIBRARY),
    "torch": Backend("torch", "open_session", "cuda", ("torch",), "cupti", _LIBRARY),
    "c": Backend(
        "c", "CSession", "cpu", ("cc",), "cpu_kernel", ("*.c", "*.h"), ("c_compiler.py", "include/*/*.h")
    ),
    "numpy": Backend("session", "HostSession", "cpu", (), None, _LIBRARY),
}
