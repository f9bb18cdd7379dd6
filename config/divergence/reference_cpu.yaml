# Every form on the CPU.
defaults: [default, _self_]

exclude:
  - {backends: [cuda, taichi_cuda]}
