# Every study and algorithm once, at a small size.
defaults:
  - override /rma: smoke
  - override /divergence: smoke
  - override /unroll: smoke
  - override /device: smoke
  - override /render: smoke

preset: smoke
backends: [taichi_cpu, taichi_cuda, cuda, cupy, torch, c, numpy, numba, triton, function, function_cuda]
spot_checks:
  algorithms: [reduce, matmul, softmax, attention, conv_layer]
  backends: [numba, triton]
widths: [32]
cores: [all]
sampling: {budget_s: 0.1, precision_pct: 3.0}
energy: false
aot: {algorithms: [saxpy]}   # also without Python
