#include "plain.h"

extern "C" __global__ void copy(const real *__restrict__ before, real *__restrict__ state) {
  PARALLEL_FOR(p, COUNT) EACH(k, RECORD) state[p * RECORD + k] = before[p * RECORD + k];
}

extern "C" __global__ void scatter(const real *__restrict__ state, real *__restrict__ grid) {
  PARALLEL_FOR(p, COUNT) scatter_particle(state + p * RECORD, grid);
}

extern "C" __global__ void update(real *grid) {
  PARALLEL_FOR(node, NODES) update_node(grid, node);
}

extern "C" __global__ void gather(const real *__restrict__ grid, real *__restrict__ state) {
  PARALLEL_FOR(p, COUNT) gather_particle(grid, state + p * RECORD);
}
