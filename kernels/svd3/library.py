from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, variant

from .spec import batch_first, batch_last


@variant("numpy", "cupy", "torch", name="library")
def batched_svd(run: Session) -> Call:
    """LAPACK on the CPU and cuSOLVER on the GPU. They return new arrays, which are cheap to copy."""
    matrices, *factors = (
        run.array(name, pack=batch_first, unpack=batch_last) for name in ("matrices", "u", "s", "vt")
    )

    def call() -> None:
        for factor, result in zip(factors, run.xp.linalg.svd(matrices), strict=True):
            factor[...] = result

    return call
