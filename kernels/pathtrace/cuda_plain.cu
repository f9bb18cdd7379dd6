#include "plain.h"

extern "C" __global__ void pathtrace(const real *__restrict__ spheres, const real *__restrict__ colours,
                                     const int *__restrict__ finishes, real *__restrict__ image, int samples) {
  PARALLEL_FOR(pixel, SIDE * SIDE) render(spheres, colours, finishes, image, pixel, samples);
}
