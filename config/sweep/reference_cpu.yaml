# The published CPU run: `default`, with the cells that the studies' speed targets need.
defaults:
  - default
  - override /rma: reference_cpu
  - override /divergence: reference_cpu
  - override /unroll: reference_cpu
  - _self_

backends: [taichi_cpu, taichi_vulkan, c, numpy, numba]
spot_checks: {backends: [taichi_vulkan]}
repeats: 3   # a shared machine differs far more between processes than within one
