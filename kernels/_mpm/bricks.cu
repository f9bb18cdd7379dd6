// 3D particles grouped by brick: 2 x 2 x 8 cells, which a block of one warp takes. A lane sums its cell's
// particles in registers, PLANES planes of nodes at a time, and the warp adds those sums in shared memory.
// Particles keep their brick for all steps; the few that have left it are scattered one by one. So are a
// cell's particles beyond MOST_IN_CELL, for which all the other lanes would wait.
#include "physics.cuh"

constexpr int TILES_PER_SIDE = (SIDE + TILE - 1) / TILE, TILE_CELLS = power(TILE, 3), BRICKS = TILE_CELLS / 32;
// A brick is WIDE x WIDE x LONG cells. In a cell's number (its lane), z varies fastest, then y, then x.
// In a brick's number, y varies fastest, then x, then the tile.
enum { WIDE = 2, LONG = TILE, BRICKS_PER_SIDE = TILE / WIDE };
// Its particles reach a patch that is two nodes larger each way.
enum { PATCH_WIDE = WIDE + 2, PATCH_LONG = LONG + 2, PATCH_PLANE = PATCH_WIDE * PATCH_LONG };
constexpr int PATCH = PATCH_WIDE * PATCH_PLANE;
enum { OCCUPIED = 1, LISTED = 2 };

// Zeroed before each call. `listed` counts the tiles that particles reach: only those are ever visited.
// `batches` and `slots` grow together, by one 64-bit atomic, in which `slots` starts at bit SLOTS_SHIFT.
enum { SLOTS_SHIFT = 32 };
struct alignas(8) Tally { int batches, slots, listed, marks[power(TILES_PER_SIDE, 3)]; };
// Up to BATCH particles of one brick, which lie in the slots from `first` on.
struct alignas(16) Batch { int brick, first, count; };

__device__ __forceinline__ void mark(Tally *tally, int *tiles, const Point &base) {
  const int tile = base.index(TILES_PER_SIDE, TILE);
  if (tally->marks[tile] & OCCUPIED || atomicOr(tally->marks + tile, OCCUPIED) & OCCUPIED) return;
  for (int corner = 0; corner < 8; corner++) {
    Point near = Point::of(corner, 2);
    EACH(axis, 3) near.at[axis] = min(near.at[axis] + base.at[axis] / TILE, TILES_PER_SIDE - 1);
    const int other = near.index(TILES_PER_SIDE);
    if (!(atomicOr(tally->marks + other, LISTED) & LISTED)) tiles[atomicAdd(&tally->listed, 1)] = other;
  }
}

__device__ __forceinline__ Point origin_of(unsigned brick) {
  const Point tile = Point::of(brick / BRICKS, TILES_PER_SIDE);
  return {TILE * tile.at[0] + int(brick % BRICKS / BRICKS_PER_SIDE * WIDE),
          TILE * tile.at[1] + int(brick % BRICKS_PER_SIDE * WIDE), TILE * tile.at[2]};
}

__device__ __forceinline__ int cell_x(int cell) { return cell / (WIDE * LONG); }
__device__ __forceinline__ int cell_y(int cell) { return cell / LONG % WIDE; }
__device__ __forceinline__ int cell_z(int cell) { return cell % LONG; }

// Starts to copy a row to shared memory. `await_rows` waits for those of the whole warp.
__device__ __forceinline__ void fetch_row(Quad &to, const Quad *from) {
#if __CUDA_ARCH__ >= 800
  EACH(half, sizeof(Quad) / 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(unsigned(__cvta_generic_to_shared(&to)) + 16 * half),
                 "l"((const char *)from + 16 * half) : "memory");
#else
  to = *from;
#endif
}

__device__ __forceinline__ void await_rows() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncwarp();
}

// Adds a particle to the nodes of PLANES planes, from `plane` on.
__device__ __forceinline__ void accumulate(Quad (&sums)[PLANES][3][3], const Source &source, int plane) {
  const auto weight = [&](int axis, int shift) { return spline(source.along[axis].v[3], shift); };
  EACH(x, PLANES) EACH(y, 3) {
    const real line_weight = weight(0, plane + x) * weight(1, y);
    EACH(z, 3) sums[x][y][z].v[3] += line_weight * weight(2, z);
    EACH(i, 3) {
      real start = source.first.v[i];
      if (plane + x) start += (plane + x) * source.along[0].v[i];
      if (y) start += y * source.along[1].v[i];
      EACH(z, 3) {
        real &sum = sums[x][y][z].v[i];
        sum = fma(line_weight * start, weight(2, z), sum);
        if (z) sum = fma(line_weight, z * weight(2, z) * source.along[2].v[i], sum);
      }
    }
  }
}

struct Workspace {
  Stage<BATCH> stage;
  Quad patch[PATCH];
  int held[32], stray_nodes[BATCH];
  unsigned char members[MOST_IN_CELL][32], strays[BATCH];
};
static_assert(BATCH <= 256);

__device__ __forceinline__ void sum_cells(Workspace &work) {
  const int lane = threadIdx.x;
  EACH(row, PATCH / 32) work.patch[32 * row + lane] = {};
  __syncwarp();
  Quad *own = work.patch + (cell_x(lane) * PATCH_WIDE + cell_y(lane)) * PATCH_LONG + cell_z(lane);
  UNROLLED for (int plane = 0; plane < 3; plane += PLANES) {
    Quad sums[PLANES][3][3] = {};
#pragma unroll 1
    for (int turn = min(work.held[lane], MOST_IN_CELL); turn--;) accumulate(sums, work.stage[work.members[turn][lane]], plane);
    // A brick is two cells wide, so nodes two lines apart are no other lane's in the same round.
    EACH(odd_x, 1 + PLANES / 2) EACH(odd_y, 2) EACH(z, 3) {
      __syncwarp();
      EACH(x, PLANES) EACH(y, 3) if (x % 2 == odd_x && y % 2 == odd_y) {
        Quad &node = own[((plane + x) * PATCH_WIDE + y) * PATCH_LONG + z], total = node;
        EACH(i, 4) total.v[i] += sums[x][y][z].v[i];
        node = total;
      }
    }
  }
  __syncwarp();
}

// `read(member)` gives each of the batch's particles, and may use that member's rows of the stage.
template <typename Read>
__device__ __forceinline__ void scatter(Workspace &work, Batch batch, Tally *tally, int *tiles, Quad *places, Quad *grid, Read read) {
  const int lane = threadIdx.x;
  const Point origin = origin_of(batch.brick);
  int strays = 0;
  work.held[lane] = 0;
  await_rows();
  for (int member = lane; member - lane < batch.count; member += 32) {
    int stray_node = -1;
    if (member < batch.count) {
      const Particle particle = read(member);
      if (WHOLE_STEPS) places[batch.first + member] = place_of(particle);
      const Point base = first_node(particle.row[3]);
      work.stage.put(member, as_source(particle, base));
      const unsigned x = base.at[0] - origin.at[0], y = base.at[1] - origin.at[1], z = base.at[2] - origin.at[2];
      const int cell = (x * WIDE + y) * LONG + z;
      const int ticket = x < WIDE && y < WIDE && z < LONG ? atomicAdd(work.held + cell, 1) : MOST_IN_CELL;
      if (ticket < MOST_IN_CELL) work.members[ticket][cell] = member;
      else stray_node = base.index();
    }
    const unsigned straying = __ballot_sync(WARP, stray_node >= 0);
    const int stray = strays + __popc(straying & ((1u << lane) - 1));
    if (stray_node >= 0) work.strays[stray] = member, work.stray_nodes[stray] = stray_node;
    strays += __popc(straying);
  }
  __syncwarp();
  // All lanes take as many turns: a loop with atomics that some leave early splits the warp for good.
  for (int first = 0; first < strays; first += 32)
    if (first + lane < strays) {
      const Point base = Point::of(work.stray_nodes[first + lane], SIDE);
      if (base.index(TILES_PER_SIDE, TILE) != batch.brick / BRICKS) mark(tally, tiles, base);
    }
  for (unsigned item = lane; item < strays * TEAM; item += 32)
    scatter_as_team(work.stage[work.strays[item / TEAM]], grid + work.stray_nodes[item / TEAM], item % TEAM);
  sum_cells(work);
#pragma unroll 5
  for (int row = 0; row < PATCH * PARTS / 32; row++) {
    const unsigned item = 32 * row + lane, node = item / PARTS;
    const Point shift{int(node / PATCH_PLANE), int(node / PATCH_LONG % PATCH_WIDE), int(node % PATCH_LONG)};
    const Quad total = work.patch[node];
    if (total.v[3] != 0) add_part(grid + origin.index() + shift.index(), total, item % PARTS);
  }
  __syncwarp();
}

// Chains each cell's particles, which takes one pass where a sort takes three. Links count from 1.
KERNEL chain(const Particle *__restrict__ particles, Tally *tally, int *tiles, int *heads, int *links) {
  const int index = thread_index();
  if (index >= COUNT) return;
  const Point base = first_node(place_of(particles[index]).v);
  const unsigned x = base.at[0], y = base.at[1], z = base.at[2];
  const int brick = base.index(TILES_PER_SIDE, TILE) * BRICKS + x % TILE / WIDE * BRICKS_PER_SIDE + y % TILE / WIDE;
  links[index] = atomicExch(heads + 32 * brick + (x % WIDE * WIDE + y % WIDE) * LONG + z % LONG, index + 1);
  mark(tally, tiles, base);
}

// A warp follows a brick's chains, which it leaves empty for the next call, and deals them into batches in cell order.
KERNEL deal(Tally *tally, const int *__restrict__ tiles, int *heads, const int *__restrict__ links, Batch *batches, int *order) {
  __shared__ int all_dealt[BLOCK / 32][BATCH];
  int *dealt = all_dealt[threadIdx.x / 32];
  const int lane = threadIdx.x % 32, bricks = tally->listed * BRICKS;
  for (unsigned listed = thread_index() / 32; listed < bricks; listed += gridDim.x * (BLOCK / 32)) {
    const int brick = tiles[listed / BRICKS] * BRICKS + listed % BRICKS;
    int link = heads[32 * brick + lane];
    if (link) heads[32 * brick + lane] = 0;
    while (__ballot_sync(WARP, link)) {
      __syncwarp();  // all lanes have read the last batch, which this one overwrites
      int own[HOPS], held = 0, count = 0;
      EACH(hop, HOPS) {
        const int live = __popc(__ballot_sync(WARP, link));
        if (!live || count + live > BATCH) break;
        if (link) own[hop] = link - 1, link = links[link - 1], held++;
        count += live;
      }
      int end = held, first = 0;
      if (lane == 0) {
        const unsigned long long before = atomicAdd((unsigned long long *)tally, 1 + ((unsigned long long)count << SLOTS_SHIFT));
        first = before >> SLOTS_SHIFT, batches[unsigned(before)] = {brick, first, count};
      }
      EACH(level, 5) {
        const int lower = __shfl_sync(WARP, end, (lane - (1 << level)) & 31);
        if (lane >= 1 << level) end += lower;
      }
      EACH(hop, HOPS) if (hop < held) dealt[end - held + hop] = own[hop];
      __syncwarp();
      first = __shfl_sync(WARP, first, 0);
      for (int member = lane; member < count; member += 32) order[first + member] = dealt[member];
    }
  }
}

#define BRICKWISE extern "C" __global__ void __launch_bounds__(32, RESIDENT)

BRICKWISE begin(const Particle *__restrict__ before, Tally *tally, int *tiles, const Batch *__restrict__ batches,
                const int *__restrict__ order, Quad *places, Quad *grid) {
  __shared__ Workspace work;
  const int lane = threadIdx.x, count = tally->batches;
  for (int listed = blockIdx.x; listed < count; listed += gridDim.x) {
    const Batch batch = batches[listed];
    int indices[BATCH / 32];
    EACH(row, BATCH / 32) indices[row] = order[batch.first + min(32 * row + lane, batch.count - 1)];
    EACH(turn, BATCH / 8) {
      const int member = 8 * turn + lane / 4, index = __shfl_sync(WARP, indices[turn / 4], member);
      if (member < batch.count) fetch_row(work.stage.rows[lane % 4][member], (const Quad *)(before + index) + lane % 4);
    }
    scatter(work, batch, tally, tiles, places, grid, [&](int member) {
      Particle particle;
      EACH(i, 4) EACH(k, 4) particle.row[i][k] = work.stage.rows[i][member].v[k];
      return particle;
    });
  }
}

#if WHOLE_STEPS
// Momentum becomes velocity, and is cleared for the next step.
KERNEL update(Quad *grid, Quad *velocities, const Tally *__restrict__ tally, const int *__restrict__ tiles) {
  for (int listed = blockIdx.x; listed < tally->listed; listed += gridDim.x) {
    const Point tile = Point::of(tiles[listed], TILES_PER_SIDE);
    EACH(turn, TILE_CELLS / BLOCK) {
      Point point = Point::of(turn * BLOCK + threadIdx.x, TILE);
      bool inside = true;
      EACH(axis, 3) point.at[axis] += TILE * tile.at[axis], inside &= point.at[axis] < SIDE;
      if (inside) velocities[point.index()] = node_velocity(grid[point.index()], point), grid[point.index()] = {};
    }
  }
}

// Brings each sector of a brick's nodes into L1 while its particles are on their way. The copies go unused.
__device__ __forceinline__ void warm_cache(Workspace &work, const Quad *velocities, const Point &origin) {
#if __CUDA_ARCH__ >= 800
  constexpr int PROBES_PER_LINE = PATCH_LONG / 2 + 1;  // every other node, and the last
  EACH(turn, 3) {
    const int item = 32 * turn + threadIdx.x, line = item / PROBES_PER_LINE;
    const int node =
        origin.index() + Point{line / PATCH_WIDE, line % PATCH_WIDE, min(item % PROBES_PER_LINE * 2, PATCH_LONG - 1)}.index();
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(unsigned(__cvta_generic_to_shared(work.patch)) + 4 * item),
                 "l"(velocities + min(node, power(SIDE, 3) - 1)) : "memory");
  }
#endif
}

BRICKWISE advance(const Quad *__restrict__ velocities, Tally *tally, int *tiles, const Batch *__restrict__ batches,
                  Quad *places, Quad *grid) {
  __shared__ Workspace work;
  const int count = tally->batches;
  for (int listed = blockIdx.x; listed < count; listed += gridDim.x) {
    const Batch batch = batches[listed];
    EACH(row, BATCH / 32) {
      const int member = 32 * row + threadIdx.x;
      if (member < batch.count) fetch_row(work.stage.rows[3][member], places + batch.first + member);
    }
    warm_cache(work, velocities, origin_of(batch.brick));
    scatter(work, batch, tally, tiles, places, grid, [&](int member) { return gather<true>(work.stage.rows[3][member], velocities); });
  }
}

KERNEL finish(const Quad *__restrict__ velocities, const Quad *places, const int *__restrict__ order, Particle *after) {
  const int slot = min(thread_index(), COUNT - 1);
  store(gather<true>(places[slot], velocities), order[slot], after);
}
#endif
