#include "../_plain/portable.h"

extern "C" __global__ void saxpy(real a, const real *__restrict__ x, real *__restrict__ y, long long n) {
  PARALLEL_FOR(i, n) {
    real v = x[i];
    UNROLLED for (int step = 0; step < DEPTH; step++) v = a * v + y[i];
    y[i] = v;
  }
}
