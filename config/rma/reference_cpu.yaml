# The published run on a CPU: every speed target, operation and mode in few cells.
defaults: [default, _self_]

transports: [shm, mpi]
op_types: [put]
vf_types: [simt, simd]
rings:
  - {op_types: [get], vf_types: [simt]}
  - {op_types: [none], vf_types: [simt], bytes_in_exp_max: 10}
  - {op_types: [put, get], bytes_in_exp_min: 18, bytes_in_exp_max: 18}
  - {transports: [shm], vf_types: [simt], data_sizes: [8, 16, 64], bytes_in_exp_min: 14}
  - {used_cores: [1], bytes_in_exp_min: 14}
  - {segment_kb: beyond_cache, used_cores: [all], bytes_in_exp_min: 20, bytes_in_exp_max: 20}
