defaults: [default, _self_]

paths: [1, 2, 3, 4, 6, 8, 12, 16, 24, 32]
exclude: []
