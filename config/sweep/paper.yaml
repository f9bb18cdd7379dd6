# The full grid, for a night or a cluster.
defaults:
  - override /rma: paper
  - override /divergence: paper
  - override /unroll: paper
  - override /device: paper
  - override /render: paper

preset: paper
widths: [all]
cores: [1, 2, 4, 8, 16, all]
cases:
  saxpy: ["", nest16, nest256]
search: all
no_switches: all
repeats: 3
sampling: {min_samples: 20, max_samples: 2000, budget_s: 2.0, precision_pct: 0.5}
timeout_s: 1800
