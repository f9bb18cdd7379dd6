tests: [all]
vector_widths: [1, 2, 4, 8, 16]
buffer_bytes: 1Gi
transfer_bytes: 128Mi
multiply_adds: 2^27
