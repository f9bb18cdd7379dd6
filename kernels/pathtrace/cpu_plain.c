#include "plain.h"

void run(int64_t samples, const real *restrict spheres, const real *restrict colours,
         const int32_t *restrict finishes, real *restrict image) {
#pragma omp parallel for
  for (int pixel = 0; pixel < SIDE * SIDE; pixel++) render(spheres, colours, finishes, image, pixel, samples);
}
