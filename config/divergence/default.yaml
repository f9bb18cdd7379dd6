# Branch divergence; see docs/studies.md. The uniform form of a kernel always runs with it.
kernels: [parity, heavy, branch_free, paths]
# A GPU takes by_warp and alternating, and a CPU the last three.
conditions: [by_warp, predictable, alternating, random]
paths: [1, 8, 32]         # how many arms a warp takes in the kernel `paths`
# Debug is -G for CUDA and -O0 for C. Taichi has no debug build.
builds: [optimised, debug]
# A cell is left out if it matches every key of one of these rules.
exclude:
  - {backends: [c, taichi_cpu], kernels: [parity, branch_free], conditions: [predictable, alternating]}
  - {backends: [taichi_cpu], kernels: [parity]}
  - {backends: [cuda], builds: [debug], kernels: [branch_free, paths]}
  - {backends: [taichi_cuda], paths: [8]}
gpu_size: 2^20            # elements, rounded up to a multiple of 4096 like the next two
gpu_parity_size: 2^23
cpu_size: 2^18
gpu_steps: 256            # the length of an arm
cpu_steps: 2              # short, so that a misprediction shows
counters: true            # false leaves Nsight Compute out
arch_without_gpu: 90      # the compute capability to compile for where there is no GPU
