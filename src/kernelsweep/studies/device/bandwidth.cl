// Each work-group sums one contiguous block of x, READS vectors for each of its work-items.
__kernel void KERNEL(__global const VECTOR *restrict x, __global float *restrict sums) {
#if ON_CPU
  // A core runs its work-items one after another, so each streams through memory of its own.
  const size_t stride = 1;
  x += get_global_id(0) * READS;
#else
  // Neighbouring work-items run together, so they read neighbouring vectors.
  const size_t stride = get_local_size(0);
  x += get_group_id(0) * stride * READS + get_local_id(0);
#endif
  // Four sums keep the latency of an addition from limiting the reads.
  VECTOR a = 0, b = 0, c = 0, d = 0;
#pragma unroll 2
  for (int k = 0; k < READS; k += 4) {
    a += x[k * stride];
    b += x[(k + 1) * stride];
    c += x[(k + 2) * stride];
    d += x[(k + 3) * stride];
  }
  const VECTOR sum = (a + b) + (c + d);
  sums[get_global_id(0)] = SUM_OF_LANES;
}
