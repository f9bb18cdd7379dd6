// Particles in the order given, and a grid for each step: the fewest launches, for small problems.
// A warp has MEMBERS particles; fewer than 32 spread the atomic adds over more warps.
#include "physics.cuh"

constexpr int NODE_COUNT = DIM == 2 ? SIDE * SIDE : SIDE * SIDE * SIDE;

// Each step clears the next one's grid, and the last the first, which saves a memset.
template <typename Read> __device__ __forceinline__ void scatter(Quad *places, Quad *grid, Quad *next, Read read) {
  __shared__ Stage<MEMBERS> stages[BLOCK / 32];
  auto &stage = stages[threadIdx.x / 32];
  const int lane = threadIdx.x % 32, first = thread_index() / 32 * MEMBERS, members = min(MEMBERS, COUNT - first);
  int cell = 0;
  if (lane < members) {
    const Particle particle = read(first + lane);
    if (WHOLE_STEPS) places[first + lane] = place_of(particle);
    const Point base = first_node(particle.row[DIM]);
    stage.put(lane, as_source(particle, base)), cell = base.index();
  }
  if (WHOLE_STEPS)
    for (int node = thread_index(); node < NODE_COUNT; node += gridDim.x * BLOCK) next[node] = {};
  __syncwarp();
  EACH(turn, (MEMBERS * TEAM + 31) / 32) {
    const int item = 32 * turn + lane, member = unsigned(item) / TEAM;
    Quad *nodes = grid + __shfl_sync(WARP, cell, member);
    if (member < members) scatter_as_team(stage[member], nodes, item - member * TEAM);
  }
}

KERNEL begin(const Particle *__restrict__ before, Quad *places, Quad *grid, Quad *next) {
  scatter(places, grid, next, [=](int index) { return before[index]; });
}

#if WHOLE_STEPS
KERNEL advance(const Quad *__restrict__ previous, Quad *places, Quad *grid, Quad *next) {
  scatter(places, grid, next, [=](int index) { return gather<false>(places[index], previous); });
}

KERNEL finish(const Quad *__restrict__ previous, const Quad *places, Particle *after) {
  const int index = min(thread_index(), COUNT - 1);
  store(gather<false>(places[index], previous), index, after);
}
#endif
