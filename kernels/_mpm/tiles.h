// A counting sort of the particles by tile, and a colouring that lets threads scatter without atomics.
// Tiles of one colour lie a tile apart, so they share no node while particles stray three cells at most.
#pragma once
#include <kernelsweep/simd.h>
#include <omp.h>
#include <stdlib.h>

#define EACH(index, count) UNROLLED for (int index = 0; index < (count); index++)
#define CUBED(side) ((side) * (side) * (DIM == 3 ? (side) : 1))

enum { BATCH = 32, LAST = DIM - 1, TILES_PER_SIDE = (SIDE + TILE - 1) / TILE, TILES = CUBED(TILES_PER_SIDE), COLOURS = 1 << DIM };
typedef struct { real row[DIM + 1][DIM + 1]; } particle;

// Tile t holds the particles order[starts[t]] to order[starts[t + 1] - 1].
static int *order, starts[TILES + 1];
static struct { int count, tiles[TILES]; } filled[COLOURS];

// Working memory lasts as long as the process, so that no call after the first pays for it.
static void *zeroed(size_t bytes) {
  char *memory = calloc(bytes + 64, 1);
  if (!memory) abort();
  return memory + -(uintptr_t)memory % 64;
}

// One coordinate of the point with this row-major index in a cube.
static inline int coordinate(int index, int side, int axis) {
  for (int later = axis; later < LAST; later++) index /= side;
  return index % side;
}

static inline int first_node(real position) { return position - (real)0.5; }

// All threads of a parallel region call this.
static void sort_by_tile(const real *records) {
  const particle *particles = (const particle *)records;
  static int *keys, (*cursors)[TILES + 16];
#pragma omp single
  if (!order) {
    order = zeroed(COUNT * sizeof *order), keys = zeroed(COUNT * sizeof *keys);
    cursors = zeroed(omp_get_num_threads() * sizeof *cursors);
  }
  int *own = memset(cursors[omp_get_thread_num()], 0, sizeof *cursors);
#pragma omp for schedule(static)
  for (int i = 0; i < COUNT; i++) {
    int tile = 0;
    EACH(axis, DIM) tile = tile * TILES_PER_SIDE + (unsigned)first_node(particles[i].row[DIM][axis]) / TILE;
    own[keys[i] = tile]++;
  }
#pragma omp single
  {
    EACH(colour, COLOURS) filled[colour].count = 0;
    for (int tile = 0, end = 0, threads = omp_get_num_threads(); tile < TILES; starts[++tile] = end) {
      for (int thread = 0; thread < threads; thread++) {
        const int held = cursors[thread][tile];
        cursors[thread][tile] = end, end += held;
      }
      int colour = 0;
      EACH(axis, DIM) colour = 2 * colour + coordinate(tile, TILES_PER_SIDE, axis) % 2;
      if (end > starts[tile]) filled[colour].tiles[filled[colour].count++] = tile;
    }
  }
#pragma omp for schedule(static)
  for (int i = 0; i < COUNT; i++) order[own[keys[i]]++] = i;
}

// Shares the tiles among the threads, a colour at a time, and runs the next statement for each batch of slots.
// A pass over a batch is a short loop, whose turns the CPU overlaps better than those of one long loop.
#define EACH_BATCH(first, count)                                                                            \
  for (int colour = 0; colour < COLOURS; colour++)                                                          \
    _Pragma("omp for schedule(dynamic)") for (int k = 0; k < filled[colour].count; k++)                     \
      for (int tile = filled[colour].tiles[k], first = starts[tile], end = starts[tile + 1], count;         \
           (count = end - first < BATCH ? end - first : BATCH) > 0; first += BATCH)

// The record for this slot. Records lie scattered in memory, so later ones are fetched meanwhile.
static inline particle *record(const real *records, int slot) {
  enum { AHEAD = 16 };
  particle *particles = (particle *)records, *later = particles + order[slot + AHEAD < COUNT ? slot + AHEAD : slot];
  __builtin_prefetch(later), __builtin_prefetch(&later->row[DIM][DIM]);
  return particles + order[slot];
}
