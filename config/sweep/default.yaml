# A laptop's quarter of an hour: three sizes in float32 on all cores under the kernel timer,
# and each other axis value once, on one memory-bound and one compute-bound algorithm.
preset: default
widths: [all]   # also the narrow types of the algorithms that have them
spot_checks:
  algorithms: [saxpy, nbody, matmul, softmax, attention, conv_layer]
  backends: [taichi_vulkan, taichi_aot_cpu, taichi_aot_cuda, taichi_aot_vulkan, c_native, cuda_native, numba, triton]
  timing: [external]
  widths: [64]
  cores: [1]
aot: {algorithms: [saxpy, nbody]}
search: large
no_switches: large
sampling: {budget_s: 0.3, precision_pct: 1.5}
