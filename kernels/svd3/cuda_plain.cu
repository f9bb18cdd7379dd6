#include "plain.h"

extern "C" __global__ void svd3(const real *__restrict__ matrices, real *__restrict__ u, real *__restrict__ s,
                                real *__restrict__ vt, long long n) {
  PARALLEL_FOR(i, n) decompose(matrices + i, u + i, s + i, vt + i, n);
}
