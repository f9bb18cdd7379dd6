// Each work-group sums one block of each quarter of x. Four streams keep more reads in flight than one.
__kernel void KERNEL(__global const VECTOR *restrict x, __global float *restrict sums) {
  const size_t quarter = get_global_size(0) * TURNS;
#if ON_CPU
  // A core runs its work-items one after another, so each reads on where the last one stopped.
  const size_t stride = 1;
  x += get_global_id(0) * TURNS;
#else
  // Neighbouring work-items run together, so they read neighbouring vectors.
  const size_t stride = get_local_size(0);
  x += get_group_id(0) * stride * TURNS + get_local_id(0);
#endif
  VECTOR a = 0, b = 0, c = 0, d = 0;
#pragma unroll 2
  for (int turn = 0; turn < TURNS; turn++, x += stride) {
    a += x[0];
    b += x[quarter];
    c += x[2 * quarter];
    d += x[3 * quarter];
  }
  const VECTOR sum = (a + b) + (c + d);
  sums[get_global_id(0)] = SUM_OF_LANES;
}
