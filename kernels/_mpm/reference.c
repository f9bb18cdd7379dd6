// The model of model.py, for more particles than NumPy can follow. The macros are its Scene's.
enum { ROW = DIM + 1, RECORD = ROW * ROW, REACHED = DIM == 3 ? 27 : 9 };

// The three nodes in reach along one axis.
typedef struct { int node[3]; double arm[3], weight[3]; } Reach;

FUNCTION void find_reach(const double *particle, Reach *reach) {
  for (int axis = 0; axis < DIM; axis++) {
    const double position = particle[DIM * ROW + axis], base = floor(position - 0.5);
    for (int k = 0; k < 3; k++) {
      const double arm = base + k - position, beyond = 1.5 - fabs(arm);
      reach[axis].node[k] = (int)base + k, reach[axis].arm[k] = arm;
      reach[axis].weight[k] = k == 1 ? 0.75 - arm * arm : 0.5 * beyond * beyond;
    }
  }
}

typedef struct { long long index; int node[DIM]; double arm[DIM], weight; } Neighbour;

// Node `shift[axis]` of the reach along each axis.
FUNCTION Neighbour neighbour(const Reach *reach, const int *shift) {
  Neighbour near = {.weight = 1};
  for (int axis = 0; axis < DIM; axis++) {
    near.node[axis] = reach[axis].node[shift[axis]], near.arm[axis] = reach[axis].arm[shift[axis]];
    near.index = near.index * SIDE + near.node[axis], near.weight *= reach[axis].weight[shift[axis]];
  }
  return near;
}

// Adds to one plane of nodes. The particles order[starts[p]] to order[starts[p + 1] - 1] reach plane p first.
FUNCTION void scatter(long long plane, const double *state, const long long *order, const long long *starts, double *grid) {
  for (long long slot = starts[plane < 2 ? 0 : plane - 2]; slot < starts[plane + 1]; slot++) {
    const double *particle = state + order[slot] * RECORD, pressure = STIFFNESS * (1 - particle[RECORD - 1]);
    Reach reach[DIM];
    find_reach(particle, reach);
    for (int k = 0; k < REACHED / 3; k++) {
      const Neighbour near = neighbour(reach, (int[]){plane - reach[0].node[0], k % 3, k / 3});
      for (int i = 0; i < DIM; i++) {
        double momentum = particle[i * ROW + DIM] + pressure * near.arm[i];
        for (int j = 0; j < DIM; j++) momentum += particle[i * ROW + j] * near.arm[j];
        grid[near.index * ROW + i] += near.weight * momentum;
      }
      grid[near.index * ROW + DIM] += near.weight;
    }
  }
}

// Moves one particle on by a step, from the grid's momentum and mass.
FUNCTION void gather(long long index, const double *grid, double *state) {
  double *particle = state + index * RECORD, after[DIM][ROW] = {{0}}, growth = 1;
  Reach reach[DIM];
  find_reach(particle, reach);
  for (int k = 0; k < REACHED; k++) {
    const Neighbour near = neighbour(reach, (int[]){k % 3, k / 3 % 3, k / 9});
    const double *node = grid + near.index * ROW, inverse_mass = 1 / (node[DIM] + TINY_MASS);
    for (int i = 0; i < DIM; i++) {
      double speed = node[i] * inverse_mass - (i == 1 ? GRAVITY : 0);
      if (near.node[i] < WALL && speed < 0) speed = 0;
      if (near.node[i] >= SIDE - WALL && speed > 0) speed = 0;
      after[i][DIM] += near.weight * speed;
      for (int j = 0; j < DIM; j++) after[i][j] += 4 * near.weight * speed * near.arm[j];
    }
  }
  for (int i = 0; i < DIM; i++) {
    for (int j = 0; j < ROW; j++) particle[i * ROW + j] = after[i][j];
    particle[DIM * ROW + i] += after[i][DIM], growth += after[i][i];
  }
  particle[RECORD - 1] *= growth;
}
