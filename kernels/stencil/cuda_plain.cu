#include "../_plain/square.cuh"
#include "plain.h"

extern "C" __global__ void stencil(const real *__restrict__ grid, real *__restrict__ out) {
  for_each_point([=](Point point, int i, int j) { out[point] = mean_around(grid, SIDE, i, j); });
}
