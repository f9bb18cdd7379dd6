#include "../_plain/square.cuh"
#include "plain.h"

extern "C" __global__ void conv2d(const real *__restrict__ grid, const real *__restrict__ weights, real *__restrict__ out) {
  for_each_point([=](Point point, int i, int j) { out[point] = weighted_sum(grid, weights, SIDE, i, j); });
}
