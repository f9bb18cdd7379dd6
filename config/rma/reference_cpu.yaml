# The published run on a CPU: every speed target, operation, mode and width in about 125 cells.
defaults: [default, _self_]

transports: [shm, mpi]
rings:
  - {transports: [shm], op_types: [put, get], vf_types: [simd]}
  - {transports: [shm], op_types: [put], data_sizes: [8, 16, 64]}
  # Up to a whole segment, and on one core too: MPI is at its best there, since it takes no locks.
  - &whole_segment {op_types: [put], used_cores: [1, auto], bytes_in_exp_max: 18}
  - {<<: *whole_segment, transports: [shm], vf_types: [simd]}
  - &beyond_cache
    segment_kb: beyond_cache
    op_types: [put]
    used_cores: [all]
    bytes_in_exp_min: 20
    bytes_in_exp_max: 22
  - {<<: *beyond_cache, transports: [shm], vf_types: [simd]}
