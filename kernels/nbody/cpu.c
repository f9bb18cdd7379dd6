// A thread keeps TARGETS vectors of bodies in registers and broadcasts each source body to them.
// search TARGETS: 2 1 4
#include <kernelsweep/simd.h>

enum { GROUP = TARGETS * LANES };

// x^(-3/2) / SCALE. Correcting the estimate's cube by its series takes fewer steps than cubing a refined root.
#if defined(__AVX512F__) && WIDTH == 32
#define SCALE -1.5f
static inline vec inverse_cube(vec x) {
  vec y;
  __asm__("vrsqrt14ps %1, %0" : "=v"(y) : "v"(x));
  const vec squared = opaque(y * y);
  return opaque(squared * y) * (x * squared - 5.0f / 3);
}
#elif defined(__AVX512F__)
#define SCALE 1
static inline vec inverse_cube(vec x) {
  vec y;
  __asm__("vrsqrt14pd %1, %0" : "=v"(y) : "v"(x));
  const vec squared = opaque(y * y), error = opaque(1 - x * squared);
  return opaque(squared * y) * (opaque(opaque(35.0 / 16 * error + 15.0 / 8) * error + 1.5) * error + 1);
}
#else
#define SCALE 1
static inline vec inverse_cube(vec x) {
  const vec y = rsqrt(x);
  return y * y * y;
}
#endif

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
      const vec weight = opaque(inverse_cube(squared));
      ax[t] += weight * dx, ay[t] += weight * dy, az[t] += weight * dz;
    }
    vec pull[3][TARGETS];
    UNROLLED for (int t = 0; t < TARGETS; t++) pull[0][t] = SCALE * ax[t], pull[1][t] = SCALE * ay[t], pull[2][t] = SCALE * az[t];
    for (int axis = 0; axis < 3; axis++) memcpy(accelerations + axis * n + first, pull[axis], count * sizeof(real));
  }
}
