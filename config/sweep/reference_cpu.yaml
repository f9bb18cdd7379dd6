# The published CPU run: `default` with repeats, and with Numba at every size.
defaults:
  - default
  - override /rma: reference_cpu
  - override /divergence: reference_cpu
  - override /unroll: reference_cpu
  - _self_

backends: [taichi_cpu, taichi_vulkan, c, numpy, numba, taichi_aot_cpu, taichi_aot_vulkan, c_native]
spot_checks: {backends: [taichi_vulkan, taichi_aot_cpu, taichi_aot_vulkan, c_native]}
repeats: 3   # a shared machine differs far more between processes than within one
