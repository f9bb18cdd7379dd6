import numpy as np

from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, Skip, variant

from .layout import aligned_heads


@variant("numpy", name="library")
def whole_scores(run: Session) -> Call:
    *_, length, dim = run.problem.params["shape"]
    q, k, v, out = (run.array(name).reshape(-1, length, dim) for name in ("q", "k", "v", "out"))
    is_later = ~np.tri(length, dtype=bool)

    def call() -> None:
        for head in range(len(q)):
            scores = (q[head].astype(np.float32) * dim**-0.5) @ k[head].astype(np.float32).T
            if run.problem.case == "causal":
                scores[is_later] = -np.inf
            scores -= scores.max(axis=1, keepdims=True)
            weights = np.exp(scores, out=scores)
            out[head] = weights @ v[head].astype(np.float32) / weights.sum(axis=1, keepdims=True)

    return call


def _fused(run: Session, kernel: str) -> Call:
    """PyTorch's `scaled_dot_product_attention`, held to one of its kernels."""
    nn, dim = run.xp.nn, run.problem.params["shape"][-1]
    q, k, v = (aligned_heads(run, name) for name in "qkv")
    chosen, is_causal = getattr(nn.attention.SDPBackend, kernel), run.problem.case == "causal"

    def call() -> object:
        with nn.attention.sdpa_kernel(chosen):
            out = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=is_causal, scale=dim**-0.5)
        return out[..., :dim]

    try:
        call()
    except RuntimeError as error:
        if "No available kernel" in str(error) or "No viable backend" in str(error):
            raise Skip(f"PyTorch has no {kernel} for this shape and type on this device") from None
        raise
    return call


@variant("torch")
def cudnn(run: Session) -> Call:
    return _fused(run, "CUDNN_ATTENTION")


@variant("torch")
def flash(run: Session) -> Call:
    return _fused(run, "FLASH_ATTENTION")
