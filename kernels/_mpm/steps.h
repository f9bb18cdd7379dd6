// Whole steps. One pass ends a step and begins the next, so only positions and volume ratios are stored.
#pragma once
// The padding keeps neighbouring lines of nodes out of the same cache sets.
#define PITCH (SIDE | 5)
#include "transfer.h"

static quad *places, *grid, *velocities;
static int reached[TILES], reached_count;

// The tiles that hold particles or border on one that does.
static void list_reached_tiles(void) {
  static char wanted[TILES];
  memset(wanted, 0, TILES);
  for (int tile = 0; tile < TILES; tile++)
    for (int way = 0; starts[tile] < starts[tile + 1] && way < CUBED(3); way++) {
      int other = 0;
      EACH(axis, DIM) {
        const int own = coordinate(tile, TILES_PER_SIDE, axis), next = own + coordinate(way, 3, axis) - 1;
        other = other * TILES_PER_SIDE + (next >= 0 && next < TILES_PER_SIDE ? next : own);
      }
      wanted[other] = 1;
    }
  reached_count = 0;
  for (int tile = 0; tile < TILES; tile++)
    if (wanted[tile]) reached[reached_count++] = tile;
}

// Momentum becomes velocity, and is cleared for the next step.
static void update_tile(int tile) {
  for (int line = 0; line < CUBED(TILE); line += TILE) {
    int at[DIM], node = 0, inside = 1;
    EACH(axis, DIM) {
      at[axis] = TILE * coordinate(tile, TILES_PER_SIDE, axis) + coordinate(line, TILE, axis);
      node = node * PITCH + at[axis], inside &= at[axis] < SIDE;
    }
    for (const int end = node + TILE; inside && node < end && at[LAST] < SIDE; node++, at[LAST]++) {
      quad velocity = grid[node] * (1 - UNIT[DIM]) * (1 / (grid[node][DIM] + (real)TINY_MASS)) - (real)GRAVITY * UNIT[1];
      EACH(axis, DIM)
        if ((at[axis] < WALL && velocity[axis] < 0) || (at[axis] >= SIDE - WALL && velocity[axis] > 0)) velocity[axis] = 0;
      velocities[node] = velocity, grid[node] = (quad){0};
    }
  }
}

void run(int64_t side, const real *before, real *after) {
  (void)side;
  if (!places) {
    places = zeroed(COUNT * sizeof(quad));
    grid = zeroed(CUBED(PITCH) * sizeof(quad)), velocities = zeroed(CUBED(PITCH) * sizeof(quad));
  }
#pragma omp parallel
  {
    sort_by_tile(before);
#pragma omp single nowait
    list_reached_tiles();
    motion states[BATCH];
    EACH_BATCH(first, count) {
      read_batch(before, first, count, states);
      scatter(states, count, places + first, grid);
    }
    for (int step = 1;; step++) {
#pragma omp for schedule(static)
      for (int k = 0; k < reached_count; k++) update_tile(reached[k]);
      if (step == STEPS) break;
      EACH_BATCH(first, count) {
        gather(places + first, count, velocities, states);
        scatter(states, count, places + first, grid);
      }
    }
#pragma omp for schedule(static)
    for (int first = 0; first < COUNT; first += BATCH) {
      const int count = COUNT - first < BATCH ? COUNT - first : BATCH;
      gather(places + first, count, velocities, states);
      write_batch(states, first, count, after);
    }
  }
}
