"""PTX and SASS of one CUDA kernel."""

import ctypes
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kernelsweep.toolchain import cuda_driver, nvrtc
from kernelsweep.toolchain.tools import ToolError, run_tool

_JIT_INPUT_PTX = 1
_ENTRY = re.compile(r"^(?:\.visible )?\.entry (\w+)\(.*?^\}", re.MULTILINE | re.DOTALL)
_DEBUG_LINE = re.compile(r"\s*(\.loc\s|\$L__(tmp|func_begin|func_end)\d+:|$)")
_SASS_LINE = re.compile(r"^\s*(/\*[0-9a-f]{4,}\*/) {0,10}(.*?) *; */\*", re.MULTILINE)


def compile_cuda(path: Path, flags: Sequence[str], compiler: str) -> tuple[str, bytes]:
    """The PTX and the cubin, from `compiler`: "NVRTC" or "nvcc"."""
    if compiler == "NVRTC":
        return nvrtc.compile_file(path, flags)
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
        cubin = Path(folder, "kernel.cubin")
        run_tool("nvcc", *flags, "-cubin", "--keep", f"--keep-dir={folder}", path, "-o", cubin)
        return next(Path(folder).glob("*.ptx")).read_text(), cubin.read_bytes()


def assemble_with_driver(ptx: str) -> bytes:
    """The cubin that the driver makes of Taichi's PTX, for the current context's GPU."""
    state, cubin, size = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_size_t()
    text = ptx.encode() + b"\0"
    cuda_driver.call("cuLinkCreate_v2", 0, None, None, ctypes.byref(state))
    try:
        length = ctypes.c_size_t(len(text))
        cuda_driver.call("cuLinkAddData_v2", state, _JIT_INPUT_PTX, text, length, b"kernel", 0, None, None)
        cuda_driver.call("cuLinkComplete", state, ctypes.byref(cubin), ctypes.byref(size))
        return ctypes.string_at(cubin, size.value)
    finally:
        cuda_driver.call("cuLinkDestroy", state)


def ptx_listings(ptx: str) -> dict[str, str]:
    """Each kernel's text, without line numbers and blank lines."""
    return {
        entry[1]: "".join(
            f"{line.rstrip()}\n" for line in entry[0].splitlines() if not _DEBUG_LINE.match(line)
        )
        for entry in _ENTRY.finditer(ptx)
    }


def sass_listing(cubin: bytes, name: str) -> str:
    """The kernel's resources, then its instructions without their encodings."""
    with tempfile.NamedTemporaryFile(prefix="kernelsweep-", suffix=".cubin") as file:
        Path(file.name).write_bytes(cubin)
        dump = run_tool("cuobjdump", "--dump-resource-usage", "--dump-sass", file.name)
    resources = re.search(rf"Function {name}:\s+(REG:.*)", dump)
    code = re.search(rf"Function : {name}\n(.*?)\.{{10}}", dump, re.DOTALL)
    if not (resources and code):
        raise ToolError(f"cuobjdump shows no code for {name}")
    lines = [f"// {resources[1].strip()}", *(f"{at} {text} ;" for at, text in _SASS_LINE.findall(code[1]))]
    return "\n".join(lines) + "\n"
