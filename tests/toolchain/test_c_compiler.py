"""Libraries are built alike by every compiler driver that a study hands in."""

import ctypes

import pytest
from support import needs

from kernelsweep.core import read_log
from kernelsweep.studies.rma.probes import find_nvcc
from kernelsweep.toolchain import c_compiler


@pytest.mark.parametrize("driver", ["cc", "nvcc"])
def test_a_library_is_built_and_the_linkers_inputs_are_noted(driver, tmp_path, monkeypatch):
    needs("cc")
    compiler, flags = c_compiler.command(), ["-fPIC"]
    if driver == "nvcc":  # it builds NVSHMEM's transport, and knows no -Wl
        compiler, flags = [str(find_nvcc() or pytest.skip("nvcc is not installed"))], ["-Xcompiler=-fPIC"]
    noted = []
    monkeypatch.setattr(read_log, "note_file", lambda _, name: noted.append(name))
    (source := tmp_path / "answer.c").write_text("int answer(void) { return 42; }\n")
    c_compiler.build_library(source, tmp_path / "answer.so", flags, compiler=compiler)
    assert ctypes.CDLL(str(tmp_path / "answer.so")).answer() == 42
    assert any(name.endswith("libc.so") for name in noted)
