#include "../_plain/portable.h"

void run(int64_t n, real softening, const real *restrict positions, real *restrict accelerations) {
  const real *x = positions, *y = x + n, *z = y + n;
#pragma omp parallel for
  for (int64_t i = 0; i < n; i++) {
    real ax = 0, ay = 0, az = 0;
    for (int64_t j = 0; j < n; j++) {
      const real dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
      const real inverse = rsqrt(dx * dx + softening + dy * dy + dz * dz), weight = inverse * inverse * inverse;
      ax += weight * dx, ay += weight * dy, az += weight * dz;
    }
    accelerations[i] = ax, accelerations[n + i] = ay, accelerations[2 * n + i] = az;
  }
}
