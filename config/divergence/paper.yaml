kernels: [parity, heavy, branch_free, paths]
conditions: [by_warp, predictable, alternating, random]
paths: [1, 2, 3, 4, 6, 8, 12, 16, 24, 32]
builds: [optimised, debug]
exclude: []
gpu_size: 2^20
gpu_parity_size: 2^24
cpu_size: 2^20
gpu_steps: 256
cpu_steps: 2
counters: true
arch_without_gpu: 90
