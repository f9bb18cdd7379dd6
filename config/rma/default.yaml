# One-sided put and get between two processes; see docs/studies.md.
transports: [auto]        # shm, cuda_ipc, nvshmem, mpi; auto is shm, and cuda_ipc where there is a GPU
op_types: [put, get, none]
vf_types: [simt]          # simt, simd
data_sizes: [32]          # bits: 8, 16, 32, 64. They do not change what simd does
used_cores: [auto]        # a count, or all; auto is 32, or all cores of a smaller device
thread_count: 1024        # the threads of a GPU's block in simt, up to 1024
ub_size: 16               # the KB of a block's buffer in simd
warmup_loops: 50          # rounds that are not timed
loops: 1000               # rounds that are timed, up to a million
bytes_in_exp_min: 10      # a transfer has each power of two from 2^min to 2^max bytes
bytes_in_exp_max: 14
segment_kb: 256           # for each core; beyond_cache gives a ring of four times the last-level cache
dialect: article          # article, ascend. Changing it measures nothing
plain_copy: true          # also measure memcpy, or device_copy, whose samples are means of 25 copies
mpi_hosts: []             # PE 0's host and PE 1's
# Further grids that inherit these keys, such as {segment_kb: beyond_cache, used_cores: [all]}.
rings: []
