// Scatter and gather, with a node as one four-lane vector. Vectors of a whole line of nodes were no faster:
// they overlap from one particle to the next. The includer defines PITCH, the grid's side in memory.
#pragma once
#include "tiles.h"

#define INLINE static inline __attribute__((always_inline))

// Lanes below DIM hold a vector's components; lane DIM holds a node's mass, or a particle's volume ratio.
typedef real quad __attribute__((vector_size(4 * sizeof(real)), may_alias));
static const quad UNIT[4] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}};

// A particle's position and volume ratio, its velocity, and the columns of its velocity gradient.
typedef struct { quad place, velocity, along[DIM]; } motion;
typedef struct { int first; real offset[DIM]; quad weights[DIM]; } stencil;

// A particle reaches so many lines of three nodes along the last axis.
enum { LINES = CUBED(3) / 3 };
INLINE int line_shift(int line, int axis) { return coordinate(3 * line, 3, axis); }
INLINE int line_start(int line) { return (line / 3 * PITCH + line % 3) * PITCH; }

INLINE real line_weight(const stencil *reach, int line) {
  real weight = 1;
  EACH(axis, LAST) weight *= reach->weights[axis][line_shift(line, axis)];
  return weight;
}

INLINE void locate(const quad *places, int count, stencil *reaches) {
  for (int i = 0; i < count; i++) {
    int first = 0;
    EACH(axis, DIM) {
      const int base = first_node(places[i][axis]);
      first = first * PITCH + base, reaches[i].offset[axis] = places[i][axis] - base;
      const quad distance = reaches[i].offset[axis] - (quad){1.5, 1, 0.5};
      reaches[i].weights[axis] = distance * distance * (quad){0.5, -1, 0.5} + (quad){0, 0.75, 0};
    }
    reaches[i].first = first;
  }
}

INLINE void scatter_one(motion state, const stencil *reach, quad *restrict nodes) {
  const real pressure = (real)STIFFNESS * (1 - state.place[DIM]);
  quad first = state.velocity + UNIT[DIM];
  EACH(axis, DIM) state.along[axis] += pressure * UNIT[axis], first -= state.along[axis] * reach->offset[axis];
  EACH(line, LINES) {
    quad start = first;
    EACH(axis, LAST) start += (real)line_shift(line, axis) * state.along[axis];
    const quad weights = line_weight(reach, line) * reach->weights[LAST];
    EACH(k, 3) nodes[line_start(line) + k] += weights[k] * (start + (real)k * state.along[LAST]);
  }
}

// Adds a batch to the grid, and leaves its positions and volume ratios in `places`.
static inline void scatter(const motion *states, int count, quad *places, quad *grid) {
  stencil reaches[BATCH];
  for (int i = 0; i < count; i++) places[i] = states[i].place;
  locate(places, count, reaches);
  for (int i = 0; i < count; i++) scatter_one(states[i], reaches + i, grid + reaches[i].first);
}

INLINE motion gather_one(quad place, const stencil *reach, const quad *nodes) {
  const quad weights = reach->weights[LAST];
  // Moments are taken about the middle node, where a third of their terms vanish.
  quad total = {0}, moments[DIM] = {0};
  EACH(k, 3) {
    quad plane = {0}, shifted[LAST] = {0};
    EACH(line, LINES) {
      const quad share = line_weight(reach, line) * nodes[line_start(line) + k];
      plane += share;
      EACH(axis, LAST) shifted[axis] += (real)(line_shift(line, axis) - 1) * share;
    }
    total += weights[k] * plane, moments[LAST] += (k - 1) * weights[k] * plane;
    EACH(axis, LAST) moments[axis] += weights[k] * shifted[axis];
  }
  motion state;
  real divergence = 0;
  EACH(axis, DIM) {
    state.along[axis] = 4 * (moments[axis] + (1 - reach->offset[axis]) * total);
    divergence += state.along[axis][axis];
  }
  state.velocity = total, state.place = place + (total + place[DIM] * divergence * UNIT[DIM]);
  return state;
}

// The batch at `places`, one step later. Lane DIM of `velocities` is zero.
static inline void gather(const quad *places, int count, const quad *velocities, motion *states) {
  stencil reaches[BATCH];
  locate(places, count, reaches);
  for (int i = 0; i < count; i++) states[i] = gather_one(places[i], reaches + i, velocities + reaches[i].first);
}

// Vectors are built whole: one filled lane by lane goes through memory, and reading it back stalls.
INLINE quad column(const particle *from, int k) {
  return (quad){from->row[0][k], from->row[1][k], DIM == 3 ? from->row[2][k] : 0};
}

static inline void read_batch(const real *particles, int first, int count, motion *states) {
  for (int i = 0; i < count; i++) {
    const particle *from = record(particles, first + i);
    const real *last = from->row[DIM];
    states[i].place = (quad){last[0], last[1], last[2], DIM == 3 ? last[DIM] : 0};
    states[i].velocity = column(from, DIM);
    EACH(axis, DIM) states[i].along[axis] = column(from, axis);
  }
}

static inline void write_batch(const motion *states, int first, int count, real *particles) {
  for (int i = 0; i < count; i++) {
    particle *to = record(particles, first + i);
    EACH(k, DIM + 1) {
      EACH(axis, DIM) to->row[axis][k] = k < DIM ? states[i].along[k][axis] : states[i].velocity[axis];
      to->row[DIM][k] = states[i].place[k];
    }
  }
}
