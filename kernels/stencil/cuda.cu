#include "../_window/window.cuh"

extern "C" __global__ void __launch_bounds__(ACROSS * DOWN) stencil(const real *__restrict__ grid, real *__restrict__ out) {
  sweep(grid, out, [](real &sum, real value, int dy, int dx) {
    if (dy == 1 || dx == 1) sum += real(0.2) * value;
  });
}
