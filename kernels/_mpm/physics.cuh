// MLS-MPM on the records of model.py: what both CUDA schemes share. In each, one kernel ends a step (gather)
// and begins the next (scatter), so that velocities and gradients never reach memory between steps.
// If WHOLE_STEPS is 0, there is only the first scatter.
#pragma once

#define UNROLLED _Pragma("unroll")
#define EACH(index, count) UNROLLED for (int index = 0; index < (count); index++)

__host__ __device__ constexpr int power(int base, int exponent) { return exponent ? base * power(base, exponent - 1) : 1; }
constexpr int REACHED = power(3, DIM), LAST = DIM - 1;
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

// What one atomic instruction adds: a node where the GPU can, and else a number.
#if __CUDA_ARCH__ >= 900 && WIDTH == 32
constexpr int PARTS = 1;
__device__ __forceinline__ void add_part(Quad *node, const Quad &share, int) {
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(node)),
               "f"(share.v[0]), "f"(share.v[1]), "f"(share.v[2]), "f"(share.v[3]));
}
#else
constexpr int PARTS = DIM + 1;
__device__ __forceinline__ void add_part(Quad *node, const Quad &share, int channel) {
  real number = share.v[DIM];
  EACH(i, DIM) if (channel == i) number = share.v[i];
  atomicAdd(node->v + channel, number);
}
#endif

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

// So many lanes scatter one particle, each to three nodes along the first axis. Neighbouring lanes add to
// neighbouring addresses, which the GPU merges. `first` is the particle's first node.
constexpr int TEAM = REACHED / 3 * PARTS;

__device__ __forceinline__ void scatter_as_team(const Source &source, Quad *first, unsigned place_in_team) {
  Point shift = Point::of(place_in_team / PARTS, 3);
  Quad momentum = source.first;
  real line_weight = 1;
  UNROLLED for (int axis = 1; axis < DIM; axis++) {
    line_weight *= spline(source.along[axis].v[DIM], shift.at[axis]);
    EACH(i, DIM) momentum.v[i] += source.along[axis].v[i] * shift.at[axis];
  }
  EACH(k, 3) {
    Quad share = {};
    share.v[DIM] = line_weight * spline(source.along[0].v[DIM], k);
    EACH(i, DIM) share.v[i] = share.v[DIM] * (momentum.v[i] + k * source.along[0].v[i]);
    shift.at[0] = k;
    add_part(first + shift.index(), share, place_in_team % PARTS);
  }
}

// The sources of so many particles, in shared memory. The padding spreads a record's rows over the banks.
template <int LENGTH> struct Stage {
  Quad rows[DIM + 1][LENGTH + 2];
  __device__ void put(int member, const Source &source) {
    rows[DIM][member] = source.first;
    EACH(axis, DIM) rows[axis][member] = source.along[axis];
  }
  __device__ Source operator[](int member) const {
    Source source;
    source.first = rows[DIM][member];
    EACH(axis, DIM) source.along[axis] = rows[axis][member];
    return source;
  }
};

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

// Sums the nodes in reach along the axes from AXIS on. `of[DIM]` is their weighted sum, and `of[axis]` its
// moment about the middle node, where a third of the terms vanish.
struct Moments { real of[DIM + 1][DIM]; };

template <int AXIS, bool UPDATED>
__device__ __forceinline__ Moments moments(const Quad *__restrict__ first, Point point, const real (&weights)[DIM][3]) {
  Moments all;
  if constexpr (AXIS == DIM) {
    const Quad node = *first, velocity = UPDATED ? node : node_velocity(node, point);
    EACH(i, DIM) all.of[DIM][i] = velocity.v[i];
  } else {
    Moments parts[3];
    EACH(k, 3) parts[k] = moments<AXIS + 1, UPDATED>(first + k * power(SIDE, LAST - AXIS), point, weights), point.at[AXIS]++;
    const auto &weight = weights[AXIS];
    EACH(i, DIM) {
      const real low = weight[0] * parts[0].of[DIM][i];
      all.of[AXIS][i] = fma(weight[2], parts[2].of[DIM][i], -low);
      all.of[DIM][i] = fma(weight[2], parts[2].of[DIM][i], fma(weight[1], parts[1].of[DIM][i], low));
      UNROLLED for (int axis = AXIS + 1; axis < DIM; axis++)
        all.of[axis][i] = weight[0] * parts[0].of[axis][i] + weight[1] * parts[1].of[axis][i] + weight[2] * parts[2].of[axis][i];
    }
  }
  return all;
}

// The particle at `place` (position, then volume ratio), one step later.
// The grid holds velocities if UPDATED, and else momenta.
template <bool UPDATED> __device__ __forceinline__ Particle gather(const Quad place, const Quad *__restrict__ grid) {
  const Point base = first_node(place.v);
  real weights[DIM][3];
  EACH(axis, DIM) EACH(k, 3) weights[axis][k] = spline(place.v[axis] - base.at[axis], k);
  const Moments sums = moments<0, UPDATED>(grid + base.index(), base, weights);
  Particle particle;
  EACH(i, DIM) {
    particle.row[i][DIM] = sums.of[DIM][i];
    EACH(axis, DIM) particle.row[i][axis] = 4 * fma(1 - (place.v[axis] - base.at[axis]), sums.of[DIM][i], sums.of[axis][i]);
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

// Every lane of the warp must call this, with a record of its own or one that another lane has too.
__device__ __forceinline__ void store(const Particle &particle, int index, Particle *records) {
#if DIM == 3
  // Four lanes store a record together, so that memory sees whole sectors.
  __shared__ Stage<32> stages[BLOCK / 32];
  auto &rows = stages[threadIdx.x / 32].rows;
  const int lane = threadIdx.x % 32;
  EACH(i, 4) rows[i][lane] = {particle.row[i][0], particle.row[i][1], particle.row[i][2], particle.row[i][3]};
  __syncwarp();
  EACH(turn, 4) {
    const int member = 8 * turn + lane / 4;
    ((Quad *)records)[4 * __shfl_sync(WARP, index, member) + lane % 4] = rows[lane % 4][member];
  }
#else
  records[index] = particle;
#endif
}

#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK)
__device__ __forceinline__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
