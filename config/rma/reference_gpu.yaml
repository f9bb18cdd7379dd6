# The GPU run to publish: the article's grid, and a ring beyond the cache.
defaults: [default, _self_]

transports: [cuda_ipc, nvshmem]
vf_types: [simt, simd]
data_sizes: [8, 16, 32, 64]
rings:
  - {op_types: [put], vf_types: [simt], data_sizes: [32], used_cores: [1, all], bytes_in_exp_min: 14, plain_copy: false}
  - segment_kb: beyond_cache
    op_types: [put]
    data_sizes: [32]
    used_cores: [all]
    ub_size: 64
    loops: 200
    bytes_in_exp_min: 20
    bytes_in_exp_max: 21
