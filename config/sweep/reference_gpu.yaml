# The published GPU run: `default` on the GPU's back ends, at the sizes of the speed targets.
defaults:
  - default
  - override /rma: reference_gpu
  - override /divergence: reference_gpu
  - override /unroll: reference_gpu
  - override /device: reference_gpu
  - override /render: reference_gpu
  - _self_

backends: [taichi_cuda, taichi_vulkan, cuda, cupy, torch, triton]
spot_checks: {backends: [taichi_vulkan]}
sizes:
  fill: [2^28]
  saxpy: [2^16, 2^22, 2^27]
  reduce: [2^28]
  nbody: [2048, 16384, 524288]
  stencil: [8192]
  svd3: [2^20]
  p2g: [2^22]
  mpm2d: [256]
  mpm3d: [256]
  pathtrace: [256]
  scan: [2^27]
  gemm: [8192]
  conv2d: [8192]
