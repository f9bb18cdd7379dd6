tests: [all]
vector_widths: [1, 2, 4, 8, 16]
buffer_bytes: 64Mi
transfer_bytes: 8Mi
multiply_adds: 2^23
