defaults: [default, _self_]

kernels: [gemm]
factors: ["off", 8]
lanes: [1]
fma: [true]
tiles: [1]
exclude: []
