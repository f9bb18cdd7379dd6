# Loop unrolling; see docs/studies.md.
kernels: [chain, dot, gemm, convolution]
# Through #pragma unroll or ti.static; auto is the compiler's choice.
factors: ["off", 2, 4, 8, 20, 32, full, auto]
lanes: [1, 2, 4, 8, 16]   # up to 4 on a GPU, and up to the widest vector on a CPU
fma: [true, false]
tiles: [1, 4, 16]         # the independent sums that a thread keeps, up to 32
product: false            # false varies one axis at a time from `base`
base: {factor: 8, lanes: 1, fma: true, tile: 1}
# A cell is left out if it matches every key of one of these rules.
# They keep every axis for gemm, and two or three factors for the other loops.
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
# From 2 to 1024.
trips: {chain: 251, dot: 101, gemm: 125, convolution: 81}
# Outputs, rounded up to a multiple of 4096.
gpu_sizes: {chain: 2^22, dot: 2^18, gemm: 2^22, convolution: 2^22}
cpu_sizes: {chain: 2^13, dot: 2^12, gemm: 2^14, convolution: 2^14}
taichi_statements: 512    # more unrolled multiply-adds are skipped, as Taichi takes minutes to compile them
arch_without_gpu: 90      # the compute capability to compile for where there is no GPU
