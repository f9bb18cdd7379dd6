#include "plain.h"

extern "C" __global__ void copy(const real *__restrict__ before, real *__restrict__ state) {
  const long long p = thread_number();
  if (p < COUNT) EACH(k, RECORD) state[p * RECORD + k] = before[p * RECORD + k];
}

extern "C" __global__ void scatter(const real *__restrict__ state, real *__restrict__ grid) {
  if (thread_number() < COUNT) scatter_particle(state + thread_number() * RECORD, grid);
}

extern "C" __global__ void update(real *grid) {
  if (thread_number() < NODES) update_node(grid, thread_number());
}

extern "C" __global__ void gather(const real *__restrict__ grid, real *__restrict__ state) {
  if (thread_number() < COUNT) gather_particle(grid, state + thread_number() * RECORD);
}
