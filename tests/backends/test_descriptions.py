"""Planning reads every family's description, so that must be quick and need no GPU library."""

import subprocess
import sys

_READ_ALL = """
import sys
from kernelsweep.backends.registry import all_backends
print(*all_backends())
print(*sys.modules)
"""


def test_reading_the_descriptions_imports_no_session_or_library():
    done = subprocess.run([sys.executable, "-c", _READ_ALL], capture_output=True, text=True, check=True)
    backends, modules = (set(line.split()) for line in done.stdout.splitlines())
    assert backends >= {"c", "c_native", "cuda", "numba", "numpy", "taichi_aot_cpu", "torch", "triton"}
    libraries = {"cupy", "numba", "taichi", "torch", "triton"}
    assert not modules & (libraries | {f"kernelsweep.backends.{name}" for name in (*libraries, "session")})
