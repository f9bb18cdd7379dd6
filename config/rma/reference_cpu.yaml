# The published run on a CPU: every speed target, operation and mode in few cells.
defaults: [default, _self_]

transports: [shm, mpi]
op_types: [put, get]
rings:
  - {transports: [shm], vf_types: [simd]}
  - {op_types: [none], bytes_in_exp_max: 10}
  - {transports: [shm], op_types: [put], data_sizes: [8, 16, 64], bytes_in_exp_min: 14}
  # MPI is at its best on one core, where it takes no locks.
  - {op_types: [put], used_cores: [1], bytes_in_exp_min: 14}
  - {transports: [shm], op_types: [put], vf_types: [simd], used_cores: [1], bytes_in_exp_min: 14}
  - &whole_segment {op_types: [put], bytes_in_exp_min: 18, bytes_in_exp_max: 18}
  - {<<: *whole_segment, transports: [shm], vf_types: [simd]}
  - &beyond_cache
    segment_kb: beyond_cache
    op_types: [put]
    used_cores: [all]
    bytes_in_exp_min: 20
    bytes_in_exp_max: 20
  - {<<: *beyond_cache, transports: [shm], vf_types: [simd]}
