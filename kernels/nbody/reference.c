// `sums` is (2, 3, COUNT): each body's acceleration, then the sum of its terms' magnitudes.
FUNCTION void pull_on(long long body, const double *positions, const double *softening, double *sums) {
  const double *x = positions, *y = x + COUNT, *z = y + COUNT;
  const double own_x = x[body], own_y = y[body], own_z = z[body], soft = *softening;
  // Summing in blocks keeps this sum's rounding well below that of a float64 kernel.
  for (int first = 0; first < COUNT; first += 1024) {
    const int end = first + 1024 < COUNT ? first + 1024 : COUNT;
    double ax = 0, ay = 0, az = 0, mx = 0, my = 0, mz = 0;
#pragma omp simd reduction(+ : ax, ay, az, mx, my, mz)
    for (int other = first; other < end; other++) {
      const double dx = x[other] - own_x, dy = y[other] - own_y, dz = z[other] - own_z;
      const double squared = dx * dx + dy * dy + dz * dz + soft, weight = 1 / (squared * sqrt(squared));
      ax += weight * dx, ay += weight * dy, az += weight * dz;
      mx += weight * fabs(dx), my += weight * fabs(dy), mz += weight * fabs(dz);
    }
    const double block[] = {ax, ay, az, mx, my, mz};
    for (long long k = 0; k < 6; k++) sums[k * COUNT + body] += block[k];
  }
}
