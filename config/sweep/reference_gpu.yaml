# The GPU run to publish: five sizes across each algorithm's `paper` range, two of them no power of two.
defaults:
  - default
  - override /rma: reference_gpu
  - override /divergence: reference_gpu
  - override /unroll: reference_gpu
  - override /device: reference_gpu
  - override /render: reference_gpu
  - _self_

backends: [taichi_cuda, taichi_vulkan, cuda, cupy, torch, triton]
repeats: 3
repeat_only:
  - {studies: [speedup], backends: [taichi_cuda, cuda], timing: [kernel], widths: [32]}
  # A library is Taichi's baseline where it beats `cuda`, and the headline's interval needs both sides repeated.
  - algorithms: [fill, saxpy, reduce, gemm]
    backends: [cupy, torch]
    timing: [kernel]
    widths: [32]
exclude:
  - {algorithms: [matmul, softmax, attention, conv_layer], timing: [external]}
  - {algorithms: [softmax, attention, conv_layer], dtypes: [float16]}   # it runs the kernels of bfloat16
  - {studies: [aot], backends: [taichi_vulkan, taichi_aot_vulkan]}
  - {backends: [taichi_vulkan], timing: [kernel]}   # only the host's clock compares Vulkan with CUDA
aot: {algorithms: [all], size_count: 3}
search: all
no_switches: none
energy: false   # a reading takes longer than most cells do
sizes:
  fill: [2^12, 100003, 3000017, 2^25, 2^28]
  saxpy: [2^11, 100003, 3000017, 2^24, 2^27]
  reduce: [2^12, 100003, 5000011, 2^25, 2^28]
  nbody: [128, 2048, 10007, 100003, 524288]
  stencil: [64, 500, 1024, 3001, 8192]
  svd3: [2^13, 30011, 100003, 2^18, 2^20]
  p2g: [2^9, 10007, 100003, 2^20, 2^22]
  mpm2d: [32, 64, 100, 180, 256]
  mpm3d: [32, 64, 100, 180, 256]
  pathtrace: [32, 48, 64, 150, 256]
  scan: [2^16, 500009, 3000017, 2^24, 2^27]
  gemm: [256, 700, 2048, 3001, 8192]
  conv2d: [256, 700, 2048, 3001, 8192]
axes:
  matmul:
    shape: [[2048, 2048, 2048], [4096, 4096, 4096], [8192, 8192, 8192], [3001, 5003, 2050], [16, 4096, 4096]]
  softmax:
    shape: [[67108, 1000], [16384, 4096], [5460, 12289], [1335, 50257], [512, 131072]]
  attention:
    shape: [[16, 16, 1024, 128], [4, 16, 4096, 128], [2, 16, 8192, 128], [4, 32, 2048, 64], [3, 12, 3001, 80]]
  conv_layer:
    shape: [[128, 64, 56], [128, 128, 28], [128, 256, 14], [128, 512, 7], [27, 200, 37]]
spot_checks:
  algorithms: []
  backends: [taichi_vulkan, triton]
  timing: []
  size_count: 3
  width_sizes:   # float64 at ordinary sizes, at least one of them no power of two
    fill: [3000017, 2^25]
    saxpy: [3000017, 2^24]
    reduce: [5000011, 2^25]
    nbody: [10007, 100003]
    stencil: [1024, 3001]
    svd3: [100003, 2^18]
    p2g: [100003, 2^20]
    mpm2d: [100, 180]
    mpm3d: [100, 180]
    pathtrace: [48, 150]
    scan: [3000017, 2^24]
    gemm: [2048, 3001]
    conv2d: [2048, 3001]
