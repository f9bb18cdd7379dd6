# docs/divergence-and-unrolling.md explains each key.
kernels: [chain, dot, gemm, convolution]
factors: ["off", 2, 4, 8, 20, 32, full, auto]
lanes: [1, 2, 4, 8, 16]
fma: [true, false]
tiles: [1, 4, 16]
product: false
base: {factor: 8, lanes: 1, fma: true, tile: 1}
# Every axis for gemm, and two or three factors for the other loops.
exclude:
  - {kernels: [chain, dot, convolution], factors: [2, 4, 20, 32, auto]}
  - {kernels: [chain, dot, convolution], lanes: [2, 4, 8, 16]}
  - {kernels: [chain, dot, convolution], tiles: [4, 16]}
  - {kernels: [chain, dot, convolution], fma: [false]}
  - {kernels: [chain, dot, convolution], backends: [taichi_cpu, taichi_cuda]}
  - {kernels: [chain, dot, convolution], backends: [cuda], factors: [full]}
  - {backends: [taichi_cpu, taichi_cuda], factors: [2, 4, 20, 32]}
  - {backends: [taichi_cpu, taichi_cuda], lanes: [2, 8, 16]}
  - {backends: [taichi_cpu, taichi_cuda], tiles: [4, 16]}
trips: {chain: 251, dot: 101, gemm: 125, convolution: 81}
gpu_sizes: {chain: 2^22, dot: 2^18, gemm: 2^22, convolution: 2^22}
cpu_sizes: {chain: 2^13, dot: 2^12, gemm: 2^14, convolution: 2^14}
taichi_statements: 512
arch_without_gpu: 90
