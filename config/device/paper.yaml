tests: [all]
vector_widths: [1, 2, 4, 8, 16]
buffer_bytes: 2Gi
transfer_bytes: 512Mi
multiply_adds: 2^28
