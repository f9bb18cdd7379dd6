# The published run on a GPU: every speed target, operation, mode and width in under 50 cells.
defaults: [default, _self_]

transports: [cuda_ipc, nvshmem]
op_types: [put, get]
rings:
  - {transports: [cuda_ipc], op_types: [put], vf_types: [simd]}
  - {op_types: [none], bytes_in_exp_max: 10}
  - {transports: [cuda_ipc], op_types: [put], data_sizes: [8, 16, 64], bytes_in_exp_min: 14}
  - {op_types: [put], used_cores: [1, all], bytes_in_exp_min: 14, plain_copy: false}
  - &beyond_cache
    segment_kb: beyond_cache
    op_types: [put]
    used_cores: [all]
    ub_size: 64
    loops: 200
    bytes_in_exp_min: 20
    bytes_in_exp_max: 21
  - {<<: *beyond_cache, transports: [cuda_ipc], vf_types: [simd]}
