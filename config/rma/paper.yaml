defaults: [default, _self_]

transports: [shm, mpi, cuda_ipc, nvshmem]
vf_types: [simt, simd]
data_sizes: [8, 16, 32, 64]
used_cores: [1, auto]
rings:
  # Up to a whole segment in one transfer.
  - {op_types: [put, get], data_sizes: [32], used_cores: [auto], bytes_in_exp_min: 15, bytes_in_exp_max: 18}
  # Several times the last-level cache, on the whole device.
  - segment_kb: beyond_cache
    op_types: [put, get]
    data_sizes: [32]
    used_cores: [all]
    bytes_in_exp_min: 20
    bytes_in_exp_max: 22
