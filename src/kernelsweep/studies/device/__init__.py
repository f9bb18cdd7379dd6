"""Peak bandwidth, arithmetic, transfers and launch latency of every distinct OpenCL device."""
