# Every kernel in every build, with the steps from 1 to 32 paths in optimised CUDA alone.
defaults: [default, _self_]

paths: [1, 4, 16, 32]
exclude:
  - {backends: [c, taichi_cpu]}
  - {backends: [taichi_cuda], paths: [4, 16]}
  - {builds: [debug], paths: [4, 16]}
