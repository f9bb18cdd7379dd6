#include "../_mpm/plain_scatter.h"

void run(int64_t n, const real *particles, real *grid) {
  (void)n;
  scatter(particles, grid);
}
