// The model of model.py, for more particles than NumPy can follow. The macros are its Scene's.
enum { ROW = DIM + 1, RECORD = ROW * ROW, PLANE = DIM == 3 ? SIDE * SIDE : SIDE, DEPTH = DIM == 3 ? 3 : 1 };

// The three nodes in reach along one axis. In 2D the third axis has one node, of weight 1.
typedef struct { int first; double arm[3], weight[3]; } Reach;

FUNCTION Reach reach_along(const double *particle, int axis) {
  if (axis == DIM) return (Reach){0, {0}, {1}};
  const double position = particle[DIM * ROW + axis], first = floor(position - 0.5);
  const double below = first - position, middle = first + 1 - position, above = first + 2 - position;
  return (Reach){first, {below, middle, above},
                 {0.5 * (1.5 + below) * (1.5 + below), 0.75 - middle * middle, 0.5 * (1.5 - above) * (1.5 - above)}};
}

FUNCTION long long node_index(long long x, int y, int z) { return x * PLANE + (DIM == 3 ? y * SIDE + z : y); }

// Records are visited out of order, and waiting for each would take most of the time.
FUNCTION void fetch(const double *particle) {
  __builtin_prefetch(particle), __builtin_prefetch(particle + RECORD / 2), __builtin_prefetch(particle + RECORD - 1);
}

// Adds to one plane of nodes. The particles order[starts[p]] to order[starts[p + 1] - 1] reach plane p first.
FUNCTION void scatter(long long plane, const double *state, const long long *order, const long long *starts, double *grid) {
  for (long long slot = starts[plane < 2 ? 0 : plane - 2]; slot < starts[plane + 1]; slot++) {
    if (slot + 8 < COUNT) fetch(state + order[slot + 8] * RECORD);
    const double *particle = state + order[slot] * RECORD, pressure = STIFFNESS * (1 - particle[RECORD - 1]);
    const Reach x = reach_along(particle, 0), y = reach_along(particle, 1), z = reach_along(particle, 2);
    const int a = plane - x.first;
    for (int b = 0; b < 3; b++)
      for (int c = 0; c < DEPTH; c++) {
        const double arm[] = {x.arm[a], y.arm[b], z.arm[c]}, weight = x.weight[a] * y.weight[b] * z.weight[c];
        double *restrict node = grid + ROW * node_index(plane, y.first + b, z.first + c);
        for (int i = 0; i < DIM; i++) {
          double momentum = particle[i * ROW + DIM] + pressure * arm[i];
          for (int j = 0; j < DIM; j++) momentum += particle[i * ROW + j] * arm[j];
          node[i] += weight * momentum;
        }
        node[DIM] += weight;
      }
  }
}

// Turns the momentum of one plane's nodes into velocity. No particle gives weight to a node without mass.
FUNCTION void update(long long plane, const long long *starts, double *grid) {
  if (starts[plane < 2 ? 0 : plane - 2] == starts[plane + 1]) return;
  for (int k = 0; k < PLANE; k++) {
    double *node = grid + ROW * (plane * PLANE + k);
    const int at[] = {plane, DIM == 3 ? k / SIDE : k, k % SIDE};
    for (int i = 0; i < DIM && node[DIM] > 0; i++) {
      const double speed = node[i] / (node[DIM] + TINY_MASS) - (i == 1 ? GRAVITY : 0);
      node[i] = (speed < 0 ? at[i] < WALL : at[i] >= SIDE - WALL) ? 0 : speed;
    }
  }
}

// Moves one particle on by a step.
FUNCTION void gather(long long slot, const double *velocities, const long long *order, double *state) {
  if (slot + 8 < COUNT) fetch(state + order[slot + 8] * RECORD);
  double *particle = state + order[slot] * RECORD, after[DIM][ROW] = {{0}}, growth = 1;
  const Reach x = reach_along(particle, 0), y = reach_along(particle, 1), z = reach_along(particle, 2);
  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++)
      for (int c = 0; c < DEPTH; c++) {
        const double arm[] = {x.arm[a], y.arm[b], z.arm[c]}, weight = x.weight[a] * y.weight[b] * z.weight[c];
        const double *node = velocities + ROW * node_index(x.first + a, y.first + b, z.first + c);
        for (int i = 0; i < DIM; i++) {
          after[i][DIM] += weight * node[i];
          for (int j = 0; j < DIM; j++) after[i][j] += weight * node[i] * (4 * arm[j]);
        }
      }
  for (int i = 0; i < DIM; i++) {
    for (int j = 0; j < ROW; j++) particle[i * ROW + j] = after[i][j];
    particle[DIM * ROW + i] += after[i][DIM], growth += after[i][i];
  }
  particle[RECORD - 1] *= growth;
}
