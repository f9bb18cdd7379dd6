"""NumPy's library calls."""

from kernelsweep.core.backend import Backend

BACKENDS = [
    Backend(
        name="numpy",
        family="library",
        label="NumPy",
        files=("library*.py",),
        session="kernelsweep.backends.session:HostSession",
        needs=("numpy",),
        role="baseline",
        colour="#949494",
        marker="X",
    )
]
