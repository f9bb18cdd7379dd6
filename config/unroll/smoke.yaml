kernels: [gemm]
factors: ["off", 8]
lanes: [1]
fma: [true]
tiles: [1]
product: false
base: {factor: 8, lanes: 1, fma: true, tile: 1}
exclude: []
trips: {chain: 251, dot: 101, gemm: 125, convolution: 81}
gpu_sizes: {chain: 2^22, dot: 2^18, gemm: 2^22, convolution: 2^22}
cpu_sizes: {chain: 2^15, dot: 2^12, gemm: 2^16, convolution: 2^16}
arch_without_gpu: 90
