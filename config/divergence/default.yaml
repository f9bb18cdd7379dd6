# docs/divergence-and-unrolling.md explains each key.
kernels: [parity, heavy, branch_free, paths]
conditions: [by_warp, predictable, alternating, random]
paths: [1, 8, 32]
builds: [optimised, debug]
exclude:
  - {backends: [c, taichi_cpu], kernels: [parity, branch_free], conditions: [predictable, alternating]}
  - {backends: [taichi_cpu], kernels: [parity]}
  - {backends: [cuda], builds: [debug], kernels: [branch_free, paths]}
  - {backends: [taichi_cuda], paths: [8]}
gpu_size: 2^20
gpu_parity_size: 2^23
cpu_size: 2^18
gpu_steps: 256
cpu_steps: 2
counters: true
arch_without_gpu: 90
