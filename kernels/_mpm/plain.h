// The passes of taichi_plain.py, each for one particle or node. model.py describes their records.
#pragma once
#include "../_plain/portable.h"

enum { ROW = DIM + 1, RECORD = ROW * ROW, IN_REACH = DIM == 3 ? 27 : 9, NODES = SIDE * SIDE * (DIM == 3 ? SIDE : 1) };
#define EACH(index, count) UNROLLED for (int index = 0; index < (count); index++)

// The first node in a particle's reach, the distance from it, and the three weights along each axis.
typedef struct { int base[DIM]; real offset[DIM], weights[3][DIM]; } Reach;
// One node in reach: where its numbers start, its weight, and the vector from the particle to it.
typedef struct { int at; real weight, arm[DIM]; } Neighbour;

FUNCTION real square(real x) { return x * x; }

// Of the point with this number in a cube, whose last axis runs fastest.
FUNCTION int coordinate(int number, int side, int axis) {
  EACH(later, DIM) if (later > axis) number /= side;
  return number % side;
}

FUNCTION Reach reach_of(const real *particle) {
  const real half = 0.5;
  Reach reach;
  EACH(axis, DIM) {
    reach.base[axis] = (int)(particle[DIM * ROW + axis] - half);
    const real offset = reach.offset[axis] = particle[DIM * ROW + axis] - reach.base[axis];
    reach.weights[0][axis] = half * square((real)1.5 - offset);
    reach.weights[1][axis] = (real)0.75 - square(offset - 1);
    reach.weights[2][axis] = half * square(offset - half);
  }
  return reach;
}

FUNCTION Neighbour neighbour(const Reach *reach, int number) {
  Neighbour found = {0, 1, {0}};
  EACH(axis, DIM) {
    const int shift = coordinate(number, 3, axis);
    found.at = found.at * SIDE + ROW * (reach->base[axis] + shift);
    found.weight *= reach->weights[shift][axis];
    found.arm[axis] = shift - reach->offset[axis];
  }
  return found;
}

FUNCTION void scatter_particle(const real *record, real *grid) {
  real particle[RECORD];
  EACH(k, RECORD) particle[k] = record[k];
  const Reach reach = reach_of(particle);
  EACH(axis, DIM) particle[axis * ROW + axis] += (real)STIFFNESS * (1 - particle[RECORD - 1]);
  EACH(number, IN_REACH) {
    const Neighbour node = neighbour(&reach, number);
    EACH(i, DIM) {
      real momentum = particle[i * ROW + DIM];
      EACH(j, DIM) momentum += particle[i * ROW + j] * node.arm[j];
      atomic_add(grid + node.at + i, node.weight * momentum);
    }
    atomic_add(grid + node.at + DIM, node.weight);
  }
}

// Momentum becomes velocity.
FUNCTION void update_node(real *grid, int number) {
  real *node = grid + ROW * number;
  EACH(axis, DIM) {
    const int at = coordinate(number, SIDE, axis);
    const real speed = node[axis] / (node[DIM] + (real)TINY_MASS) - (axis == 1 ? (real)GRAVITY : 0);
    node[axis] = (speed < 0 ? at < WALL : at >= SIDE - WALL) ? 0 : speed;
  }
}

FUNCTION void gather_particle(const real *grid, real *particle) {
  const Reach reach = reach_of(particle);
  real velocity[DIM] = {0}, gradient[DIM][DIM] = {{0}}, growth = 1;
  EACH(number, IN_REACH) {
    const Neighbour node = neighbour(&reach, number);
    EACH(i, DIM) {
      const real share = node.weight * grid[node.at + i];
      velocity[i] += share;
      EACH(j, DIM) gradient[i][j] += 4 * share * node.arm[j];
    }
  }
  EACH(i, DIM) {
    EACH(j, DIM) particle[i * ROW + j] = gradient[i][j];
    particle[i * ROW + DIM] = velocity[i];
    particle[DIM * ROW + i] += velocity[i];
    growth += gradient[i][i];
  }
  particle[RECORD - 1] *= growth;
}
