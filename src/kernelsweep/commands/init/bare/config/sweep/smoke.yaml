# A quick look: each algorithm at its smallest sizes, with few samples.
preset: smoke
sampling: {budget_s: 0.1, precision_pct: 3.0}
energy: false
