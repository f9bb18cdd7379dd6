// Each work-group sums one block of each of x's STREAMS equal parts.
__kernel void KERNEL(__global const VECTOR *restrict x, __global float *restrict sums) {
  const size_t part = get_global_size(0) * TURNS;
#if ON_CPU
  // A core runs its work-items one after another, so each reads on where the last one stopped.
  const size_t stride = 1;
  x += get_global_id(0) * TURNS;
#else
  // Neighbouring work-items run together, so they read neighbouring vectors.
  const size_t stride = get_local_size(0);
  x += get_group_id(0) * stride * TURNS + get_local_id(0);
#endif
  VECTOR sum = 0;
#pragma unroll UNROLL
  for (int turn = 0; turn < TURNS; turn++, x += stride) {
    VECTOR read = x[0];
#pragma unroll
    for (int stream = 1; stream < STREAMS; stream++) read += x[stream * part];
    sum += read;
  }
  sums[get_global_id(0)] = SUM_OF_LANES;
}
