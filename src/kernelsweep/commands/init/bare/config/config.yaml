# The keys that all sweeps share. A file in sweep/ overrides them, and `kernelsweep run KEY=VALUE` overrides both.
defaults:
  - _self_
  - sweep@_global_: default

studies: [speedup]
algorithms: [all]   # those in kernels/
backends: [all]     # those for which an algorithm has a variant
timing: [external, kernel]
widths: [32]        # bits of an element
cores: [all]

sizes: {}           # in place of an algorithm's own, such as `softmax: [1e6, 2^24]`
subjects: []        # what is divided by what, such as `[numba]` and `[numpy]`
baselines: []
repeats: 1
