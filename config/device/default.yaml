# OpenCL peaks; see docs/studies.md. No buffer exceeds an eighth of the device's memory.
# Global_bandwidth, transfer_bandwidth, launch_latency, and compute_ with sp, hp, dp, int, int24, short or char.
tests: [all]
vector_widths: [1, 2, 4, 8, 16]
buffer_bytes: 1Gi         # for global_bandwidth; at least four times the cache, and 512 MiB on a GPU
transfer_bytes: 128Mi     # moved by each transfer
multiply_adds: 2^27       # for each compute unit and launch; a GPU does eight times as many
