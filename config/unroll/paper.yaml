kernels: [chain, dot, gemm, convolution]
factors: ["off", 2, 4, 8, 20, 32, full, auto]
lanes: [1, 2, 4, 8, 16]
fma: [true, false]
tiles: [1, 4, 16]
product: true
base: {factor: 8, lanes: 1, fma: true, tile: 1}
exclude: []
trips: {chain: 251, dot: 101, gemm: 125, convolution: 81}
gpu_sizes: {chain: 2^22, dot: 2^18, gemm: 2^22, convolution: 2^22}
cpu_sizes: {chain: 2^15, dot: 2^12, gemm: 2^16, convolution: 2^16}
arch_without_gpu: 90
