# Every axis of every loop on the CPU, one at a time.
defaults: [default, _self_]

exclude:
  - {backends: [cuda, taichi_cuda]}
  - {backends: [taichi_cpu], lanes: [2, 8]}
  - {backends: [taichi_cpu], tiles: [16]}
