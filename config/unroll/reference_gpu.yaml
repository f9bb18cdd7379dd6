# Every axis for convolution in CUDA, and two or three factors for the rest.
defaults: [default, _self_]

lanes: [1, 4]
tiles: [1, 4]
exclude:
  - {backends: [c, taichi_cpu]}
  - {kernels: [chain, dot, gemm], factors: [2, 4, 20, 32, auto]}
  - {kernels: [chain, dot, gemm], lanes: [4]}
  - {kernels: [chain, dot, gemm], tiles: [4]}
  - {kernels: [dot, gemm], fma: [false]}
  - {kernels: [dot], factors: [full]}
  - {backends: [taichi_cuda], kernels: [chain, dot, gemm]}
  - {backends: [taichi_cuda], factors: [2, 4, 20, 32, auto]}
  - {backends: [taichi_cuda], tiles: [4]}
  - {backends: [taichi_cuda], fma: [false]}
