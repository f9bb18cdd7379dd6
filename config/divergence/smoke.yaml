defaults: [default, _self_]

kernels: [parity, heavy]
conditions: [alternating, random]
builds: [optimised]
exclude:
  - {backends: [c, taichi_cpu], conditions: [alternating]}
  - {backends: [c, taichi_cpu, taichi_cuda], kernels: [parity]}
  - {backends: [cuda], kernels: [heavy]}
gpu_size: 2^18
gpu_parity_size: 2^22
