kernels: [parity, heavy, branch_free]
conditions: [alternating, random]
paths: []
builds: [optimised]
exclude:
  - {backends: [c, taichi_cpu], conditions: [alternating]}
  - {backends: [c, taichi_cpu, taichi_cuda], kernels: [parity]}
  - {backends: [cuda, taichi_cpu, taichi_cuda], kernels: [branch_free]}
gpu_size: 2^18
gpu_parity_size: 2^22
cpu_size: 2^18
gpu_steps: 256
cpu_steps: 2
counters: true
arch_without_gpu: 90
