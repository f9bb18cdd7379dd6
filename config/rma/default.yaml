# One-sided put and get between two processes; docs/rma.md explains each key.
transports: [auto]      # shm, cuda_ipc, nvshmem, mpi; auto is shm, and cuda_ipc where there is a GPU
op_types: [put, get, none]
vf_types: [simt]        # simt, simd
data_sizes: [32]        # bits: 8, 16, 32, 64
used_cores: [auto]      # 32, or all cores of a smaller device
thread_count: 1024
ub_size: 16
warmup_loops: 50
loops: 1000
bytes_in_exp_min: 10
bytes_in_exp_max: 14
segment_kb: 256
dialect: article        # article, ascend
plain_copy: true
mpi_hosts: []
rings: []
