#include "../_plain/portable.h"

extern "C" __global__ void saxpy(real a, const real *__restrict__ x, real *__restrict__ y, long long n) {
  const long long i = thread_number();
  if (i >= n) return;
  real v = x[i];
  UNROLLED for (int step = 0; step < DEPTH; step++) v = a * v + y[i];
  y[i] = v;
}
