// MLS-MPM on the records of model.py. One kernel ends a step (gather) and begins the next (scatter),
// so that velocities and gradients stay in registers between steps.
//
// SORTED:  threads take particles in cell order, and only tiles near particles are updated and cleared.
//          Otherwise each step has a grid of its own, and the gather turns momentum into velocity itself.
// WHOLE_STEPS: if 0, there is only the first scatter.
// DEPTH:   if not 0, in the first scatter a warp takes a slab of so many planes of a tile, and sums it in
//          shared memory. Later scatters gain nothing from that, as particles leave their slabs.
#define UNROLLED _Pragma("unroll")
#define EACH(index, count) UNROLLED for (int index = 0; index < (count); index++)

__host__ __device__ constexpr int power(int base, int exponent) { return exponent ? base * power(base, exponent - 1) : 1; }
constexpr int REACHED = power(3, DIM), LAST = DIM - 1;
constexpr int TILES_PER_SIDE = (SIDE + TILE - 1) / TILE, TILES = power(TILES_PER_SIDE, DIM);
constexpr unsigned WARP = 0xffffffffu;

struct alignas(16) Quad { real v[4]; };
struct alignas(DIM == 3 ? 16 : sizeof(real)) Particle { real row[DIM + 1][DIM + 1]; };

struct Point {
  int at[DIM];
  // The point with this row-major index in a cube of the given side.
  __device__ static Point of(unsigned index, int side) {
    Point point;
    EACH(k, DIM) point.at[LAST - k] = k == LAST ? index : index % side, index /= side;
    return point;
  }
  __device__ int index(int side = SIDE, int coarseness = 1) const {
    int index = 0;
    EACH(axis, DIM) index = index * side + (unsigned)at[axis] / coarseness;
    return index;
  }
};

__device__ __forceinline__ Point first_node(const real *position) {
  Point base;
  EACH(axis, DIM) base.at[axis] = position[axis] - real(0.5);
  return base;
}

__device__ __forceinline__ real spline(real offset, int shift) {
  const real distance = offset - real(1.5 - 0.5 * shift);
  return fma(distance * distance, real(shift == 1 ? -1 : 0.5), real(shift == 1 ? 0.75 : 0));
}

__device__ __forceinline__ void add(Quad *node, const Quad &share) {
#if __CUDA_ARCH__ >= 900 && WIDTH == 32
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(node)),
               "f"(share.v[0]), "f"(share.v[1]), "f"(share.v[2]), "f"(share.v[3]));
#else
  EACH(channel, DIM + 1) atomicAdd(node->v + channel, share.v[channel]);
#endif
}

__device__ __forceinline__ void mark(int *marks, const Point &base) {
  int &tile = marks[base.index(TILES_PER_SIDE, TILE)];
  if (!tile) tile = 1;
}

// A particle's momentum at its first node, and for each axis the change to the next node, then the offset.
struct Source { Quad first, along[DIM]; };

__device__ __forceinline__ Source as_source(const Particle &particle, const Point &base) {
  Source source = {};
  const real pressure = real(STIFFNESS) * (1 - particle.row[DIM][DIM]);
  EACH(i, DIM) source.first.v[i] = particle.row[i][DIM];
  EACH(axis, DIM) {
    const real offset = source.along[axis].v[DIM] = particle.row[DIM][axis] - base.at[axis];
    EACH(i, DIM) {
      source.along[axis].v[i] = i == axis ? particle.row[i][axis] + pressure : particle.row[i][axis];
      source.first.v[i] -= source.along[axis].v[i] * offset;
    }
  }
  return source;
}

__device__ __forceinline__ void accumulate(Quad &sum, const Source &source, const Point &shift) {
  Quad momentum = source.first;
  real weight = 1;
  // The first axis comes last, so that the nodes of one lane share the rest of the work.
  UNROLLED for (int axis = LAST; axis >= 0; axis--) {
    weight *= spline(source.along[axis].v[DIM], shift.at[axis]);
    EACH(i, DIM) momentum.v[i] += source.along[axis].v[i] * shift.at[axis];
  }
  EACH(i, DIM) sum.v[i] += weight * momentum.v[i];
  sum.v[DIM] += weight;
}

// The sources of a warp's particles, in shared memory.
struct Stage {
  Quad quads[DIM + 1][32];
  __device__ Source operator[](int member) const {
    Source source;
    source.first = quads[DIM][member];
    EACH(axis, DIM) source.along[axis] = quads[axis][member];
    return source;
  }
};

__device__ __forceinline__ const Stage &share_with_warp(const Source &own) {
  __shared__ Stage stages[BLOCK / 32];
  Stage &stage = stages[threadIdx.x / 32];
  stage.quads[DIM][threadIdx.x % 32] = own.first;
  EACH(axis, DIM) stage.quads[axis][threadIdx.x % 32] = own.along[axis];
  __syncwarp();
  return stage;
}

// The warp takes one cell at a time, a node to a lane: one atomic instruction serves all its particles.
__device__ __forceinline__ void scatter_by_warp(const Source &own, int cell, bool live, Quad *grid) {
  const Stage &stage = share_with_warp(own);
  const int lane = threadIdx.x % 32;
  const Point shift = Point::of(lane, 3);
  grid += shift.index();
  if (!live) cell = -1;
  for (unsigned waiting = __ballot_sync(WARP, live); waiting;) {
    const int current = __shfl_sync(WARP, cell, 31 - __clz(waiting));
    unsigned group = __ballot_sync(WARP, cell == current);
    waiting ^= group;
    Quad sum = {};
    do {
      const int member = 31 - __clz(group);
      group ^= 1u << member;
      accumulate(sum, stage[member], shift);
    } while (group);
    if (lane < REACHED) add(grid + current, sum);
  }
}

// Teams of lanes go through the warp's particles, three nodes to a lane, and sum while the cell stays the same.
// `flush(cell, shift, sum)` takes each sum; with ALONE, from one team at a time. Idle lanes come last.
template <bool ALONE, typename Flush>
__device__ __forceinline__ void scatter_by_teams(const Source &own, int cell, bool live, Flush flush) {
  constexpr int TEAM = REACHED / 3, TEAMS = 32 / TEAM, SHARE = (32 + TEAMS - 1) / TEAMS;
  const Stage &stage = share_with_warp(own);
  const int lane = threadIdx.x % 32, first = lane / TEAM * SHARE;
  const int next = __shfl_down_sync(WARP, cell, 1), last = 31 - __clz(__ballot_sync(WARP, live));
  const unsigned ends = __ballot_sync(WARP, live && (next != cell || lane % SHARE == SHARE - 1 || lane == last));
  const unsigned own_ends = lane < TEAMS * TEAM && first < 32 ? ends >> first : 0;
  Point shift = Point::of(lane % TEAM, 3);
  Quad sums[3] = {};
  const auto flush_own = [&](int current) { EACH(k, 3) shift.at[0] = k, flush(current, shift, sums[k]), sums[k] = {}; };
#pragma unroll 4
  for (int turn = 0; turn < SHARE; turn++) {
    const int member = min(first + turn, 31);
    const Source source = stage[member];
    EACH(k, 3) shift.at[0] = k, accumulate(sums[k], source, shift);
    if (ALONE) {
      EACH(team, TEAMS) if (const int end = team * SHARE + turn; end < 32 && ends >> end & 1) {
        const int current = __shfl_sync(WARP, cell, end);
        if (lane / TEAM == team) flush_own(current);
        __syncwarp();
      }
    } else {
      const int current = __shfl_sync(WARP, cell, member);
      if (own_ends >> turn & 1) flush_own(current);
    }
  }
  __syncwarp();
}

__device__ __forceinline__ void scatter(const Particle &particle, bool live, Quad *grid) {
  const Point base = first_node(particle.row[DIM]);
  const Source own = as_source(particle, base);
  if (SORTED) return scatter_by_warp(own, base.index(), live, grid);
  scatter_by_teams<false>(own, base.index(), live,
                          [=](int cell, const Point &shift, const Quad &sum) { add(grid + cell + shift.index(), sum); });
}

__device__ __forceinline__ Quad node_velocity(Quad node, const Point &point) {
  const real inverse = 1 / (node.v[DIM] + real(TINY_MASS));
  EACH(axis, DIM) {
    real &speed = node.v[axis];
    speed = speed * inverse - real(axis == 1 ? GRAVITY : 0);
    if (point.at[axis] < WALL) speed = max(speed, real(0));
    if (point.at[axis] >= SIDE - WALL) speed = min(speed, real(0));
  }
  return node;
}

// The particle at `place` (position, then volume ratio), one step later. Sums run along the last axis first.
__device__ __forceinline__ Particle gather(const Quad place, const Quad *__restrict__ grid) {
  const Point base = first_node(place.v);
  real weights[DIM][3], arms[DIM][3];
  EACH(axis, DIM) EACH(k, 3) {
    const real offset = place.v[axis] - base.at[axis];
    weights[axis][k] = spline(offset, k), arms[axis][k] = 4 * (k - offset);
  }
  Particle particle = {};
  grid += base.index();
  EACH(line, REACHED / 3) {
    Point shift = Point::of(3 * line, 3);
    real weight = 1, sum[DIM] = {}, moment[DIM] = {};
    EACH(axis, LAST) weight *= weights[axis][shift.at[axis]];
    EACH(k, 3) {
      shift.at[LAST] = k;
      Point point;
      EACH(axis, DIM) point.at[axis] = base.at[axis] + shift.at[axis];
      const Quad node = grid[shift.index()], velocity = SORTED ? node : node_velocity(node, point);
      EACH(i, DIM) sum[i] += weights[LAST][k] * velocity.v[i], moment[i] += weights[LAST][k] * arms[LAST][k] * velocity.v[i];
    }
    EACH(i, DIM) {
      particle.row[i][DIM] += weight * sum[i], particle.row[i][LAST] += weight * moment[i];
      EACH(axis, LAST) particle.row[i][axis] += weight * arms[axis][shift.at[axis]] * sum[i];
    }
  }
  real growth = 1;
  EACH(i, DIM) particle.row[DIM][i] = place.v[i] + particle.row[i][DIM], growth += particle.row[i][i];
  particle.row[DIM][DIM] = place.v[DIM] * growth;
  return particle;
}

__device__ __forceinline__ Quad place_of(const Particle &particle) {
  Quad place = {};
  EACH(i, DIM + 1) place.v[i] = particle.row[DIM][i];
  return place;
}

#define SCATTERING extern "C" __global__ void __launch_bounds__(BLOCK)
#define KERNEL extern "C" __global__ void __launch_bounds__(MOVING_BLOCK)
__device__ __forceinline__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// `slabs` lists the slabs that hold particles, in no order; `marks[TILES + 1]` counts them.
struct alignas(16) Slab { int index, first, end; };
constexpr int SLAB_DEPTH = DEPTH ? DEPTH : TILE, SLABS_PER_TILE = TILE / SLAB_DEPTH;

SCATTERING begin(const Particle *__restrict__ before, const int *__restrict__ order, const Slab *slabs, const int *marks,
                 Quad *places, Quad *grid) {
  const auto read = [=](int slot, bool live) {
    Particle particle = {};
    if (live) particle = before[SORTED ? order[slot] : slot];
    if (live && WHOLE_STEPS) places[slot] = place_of(particle);
    return particle;
  };
#if DEPTH
  // The patch is the warp's own, so it needs no atomics.
  constexpr int PITCH = TILE + 2, PATCH = (DEPTH + 2) * power(PITCH, LAST);
  __shared__ Quad patches[BLOCK / 32][PATCH];
  Quad *patch = patches[threadIdx.x / 32];
  const auto add_to_patch = [=](int cell, const Point &shift, const Quad &sum) {
    Quad total = patch[cell + shift.index(PITCH)];
    EACH(channel, DIM + 1) total.v[channel] += sum.v[channel];
    patch[cell + shift.index(PITCH)] = total;
  };
  const int lane = threadIdx.x % 32;
  for (int listed = thread_index() / 32; listed < marks[TILES + 1]; listed += gridDim.x * (BLOCK / 32)) {
    const Slab slab = slabs[listed];
    Point origin = Point::of(slab.index / SLABS_PER_TILE, TILES_PER_SIDE);
    EACH(axis, DIM) origin.at[axis] *= TILE;
    origin.at[0] += slab.index % SLABS_PER_TILE * DEPTH;
    for (int node = lane; node < PATCH; node += 32) patch[node] = {};
    for (int first = slab.first; first < slab.end; first += 32) {
      const bool live = first + lane < slab.end;
      const Particle particle = read(first + lane, live);
      const Point base = first_node(particle.row[DIM]);
      scatter_by_teams<true>(as_source(particle, base), base.index(PITCH) - origin.index(PITCH), live, add_to_patch);
    }
    for (int node = lane; node < PATCH; node += 32)
      if (patch[node].v[DIM] != 0) add(grid + origin.index() + Point::of(node, PITCH).index(), patch[node]);
  }
#else
  scatter(read(thread_index(), thread_index() < COUNT), thread_index() < COUNT, grid);
#endif
}

#if WHOLE_STEPS
SCATTERING advance(const Quad *__restrict__ previous, Quad *places, Quad *grid, int *marks) {
  const int slot = thread_index();
  Particle particle = {};
  if (slot < COUNT) {
    particle = gather(places[slot], previous);
    places[slot] = place_of(particle);
    if (SORTED) mark(marks, first_node(particle.row[DIM]));
  }
  scatter(particle, slot < COUNT, grid);
}

KERNEL finish(const Quad *__restrict__ previous, const Quad *places, const int *__restrict__ order, Particle *after) {
  const int slot = min(thread_index(), COUNT - 1), index = SORTED ? order[slot] : slot;
  const Particle particle = gather(places[slot], previous);
#if DIM == 3
  // Four lanes store a record together, so that memory sees whole sectors. Spare lanes repeat the last one.
  __shared__ Quad staged[MOVING_BLOCK / 32][4][34];
  auto &stage = staged[threadIdx.x / 32];
  const int lane = threadIdx.x % 32;
  EACH(i, 4) stage[i][lane] = {particle.row[i][0], particle.row[i][1], particle.row[i][2], particle.row[i][3]};
  __syncwarp();
  EACH(turn, 4) {
    const int member = 8 * turn + lane / 4;
    ((Quad *)after)[4 * __shfl_sync(WARP, index, member) + lane % 4] = stage[lane % 4][member];
  }
#else
  after[index] = particle;
#endif
}

// A warp takes one slice of a tile that particles reach: momentum becomes velocity, and is cleared for the next step.
KERNEL update(Quad *grid, Quad *velocities, const int *__restrict__ marks) {
  constexpr int TURNS = 2, SLICE = 32 * TURNS, SLICES = power(TILE, DIM) / SLICE;
  const int lane = threadIdx.x % 32, slice = thread_index() / 32;
  if (slice >= TILES * SLICES) return;
  const Point tile = Point::of(slice / SLICES, TILES_PER_SIDE);
  Point below = Point::of(lane % power(2, DIM), 2);
  EACH(axis, DIM) below.at[axis] = max(tile.at[axis] - below.at[axis], 0);
  if (!__any_sync(WARP, marks[below.index(TILES_PER_SIDE)])) return;
  EACH(turn, TURNS) {
    Point point = Point::of(slice % SLICES * SLICE + 32 * turn + lane, TILE);
    bool inside = true;
    EACH(axis, DIM) point.at[axis] += TILE * tile.at[axis], inside &= point.at[axis] < SIDE;
    if (inside) velocities[point.index()] = node_velocity(grid[point.index()], point), grid[point.index()] = {};
  }
}
#endif

// A counting sort by cell, in three kernels. Cells are numbered tile by tile.
KERNEL count_cells(const Particle *__restrict__ particles, int *counts, int2 *tickets, int *marks) {
  const int i = thread_index();
  if (i >= COUNT) return;
  const Point base = first_node(place_of(particles[i]).v);
  Point within;
  EACH(axis, DIM) within.at[axis] = (unsigned)base.at[axis] % TILE;
  const int cell = base.index(TILES_PER_SIDE, TILE) * power(TILE, DIM) + within.index(TILE);
  tickets[i] = {cell, atomicAdd(counts + cell, 1)};
  mark(marks, base);
}

// A warp claims room for a marked tile from the counter behind the marks: tiles need no order, so no global scan.
KERNEL allot_slots(int *counts, int *starts, int *marks, Slab *slabs) {
  constexpr int OWN = power(TILE, DIM) / 32;
  struct alignas(OWN >= 4 ? 16 : 8) Run { int cell[OWN]; };
  const int lane = threadIdx.x % 32, tile = thread_index() / 32;
  if (tile >= TILES || !marks[tile]) return;
  Run run = ((Run *)counts)[thread_index()];
  ((Run *)counts)[thread_index()] = {};
  int end = 0;
  EACH(k, OWN) end += run.cell[k];
  EACH(level, 5) {
    const int lower = __shfl_up_sync(WARP, end, 1 << level);
    if (lane >= 1 << level) end += lower;
  }
  end += __shfl_sync(WARP, lane == 31 ? atomicAdd(marks + TILES, end) : 0, 31);
  constexpr int SLAB_LANES = 32 / SLABS_PER_TILE;
  const int slab_end = __shfl_sync(WARP, end, lane | (SLAB_LANES - 1));
  EACH(k, OWN) run.cell[OWN - 1 - k] = end -= run.cell[OWN - 1 - k];
  ((Run *)starts)[thread_index()] = run;
  if (DEPTH && lane % SLAB_LANES == 0 && slab_end > end)
    slabs[atomicAdd(marks + TILES + 1, 1)] = {thread_index() / SLAB_LANES, end, slab_end};
}

KERNEL fill_slots(const int2 *__restrict__ tickets, const int *__restrict__ starts, int *order) {
  const int i = thread_index();
  if (i < COUNT) order[starts[tickets[i].x] + tickets[i].y] = i;
}
