# The keys that all sweeps share; docs/sweeps.md explains each. A sweep's file overrides them.
defaults:
  - _self_
  - rma: default
  - divergence: default
  - unroll: default
  - device: default
  - render: default
  - sweep@_global_: default

studies: [all]
algorithms: [all]
backends: [all]
timing: [external, kernel]
widths: [32, 64]
dtypes: []        # by name, in place of `widths`: such as `[float16, bfloat16]`
cores: [1, all]

preset: default   # which of each spec's SIZES to use
sizes: {}         # such as `saxpy: [1e6, 2^24]`
cases: {}
axes: {}          # such as `spmv: {density: [0.01, 0.1]}`
toolchains: {}    # such as `clang: {cc: clang, flags: -O2}`
spot_checks: {}
exclude: []       # such as `[{algorithms: [gemm], timing: [external]}]`
search: none
no_switches: none   # or large, all: also time tuned variants without their compiler switches
repeats: 1
repeat_only: []   # such as `[{timing: [kernel], widths: [32]}]`; the other cells run once
imports: []

subjects: []      # such as `[c/mine]`; empty for every back end that is a subject
baselines: []
baselines_apart: false
headline: [taichi]   # the subject that comes first where `subjects` is empty

sampling: {min_samples: 10, max_samples: 500, budget_s: 0.5, precision_pct: 1.0}
cache: spec   # or cold, warm: for every algorithm, whatever its spec chooses
isolation: worker   # or process: a fresh one for every cell
timeout_s: 300
cpu_gflop_per_core: 100
energy: true

figures: {}       # `one_column`, `two_column`, or keys such as `{width_in: 3.3}`; see docs/outputs.md
