#include "../_plain/square.cuh"
#include "plain.h"

extern "C" __global__ void gemm(const real *__restrict__ a, const real *__restrict__ b, real *__restrict__ c) {
  for_each_point([=](Point point, int i, int j) { c[point] = row_times_column(a, b, SIDE, i, j); });
}
