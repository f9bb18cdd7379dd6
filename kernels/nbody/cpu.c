// A thread keeps TARGETS vectors of bodies in registers and broadcasts each source body to them.
// search TARGETS: 2 1 3
#include <kernelsweep/simd.h>

enum { GROUP = TARGETS * LANES };

void run(int64_t n, real softening, const real *positions, real *accelerations) {
  const real *x = positions, *y = x + n, *z = y + n;
#pragma omp parallel for schedule(static)
  for (int64_t first = 0; first < n; first += GROUP) {
    const int count = n - first < GROUP ? n - first : GROUP;
    vec at[3][TARGETS] = {0}, ax[TARGETS] = {0}, ay[TARGETS] = {0}, az[TARGETS] = {0};
    for (int axis = 0; axis < 3; axis++) memcpy(at[axis], positions + axis * n + first, count * sizeof(real));
    for (int64_t j = 0; j < n; j++) UNROLLED for (int t = 0; t < TARGETS; t++) {
      const vec dx = x[j] - at[0][t], dy = y[j] - at[1][t], dz = z[j] - at[2][t];
      const vec squared = opaque(opaque(dx * dx + softening) + dy * dy) + dz * dz;
      const vec inverse = rsqrt(squared), weight = inverse * inverse * inverse;
      ax[t] += weight * dx, ay[t] += weight * dy, az[t] += weight * dz;
    }
    vec pull[3][TARGETS];
    UNROLLED for (int t = 0; t < TARGETS; t++) pull[0][t] = ax[t], pull[1][t] = ay[t], pull[2][t] = az[t];
    for (int axis = 0; axis < 3; axis++) memcpy(accelerations + axis * n + first, pull[axis], count * sizeof(real));
  }
}
