#include "../_window/window.cuh"

// As a parameter the weights lie in the constant bank, where a multiply-add reads them without a register.
struct Weights { real at[TAPS][TAPS]; };

extern "C" __global__ void __launch_bounds__(ACROSS * DOWN)
    conv2d(const real *__restrict__ grid, real *__restrict__ out, const Weights weights) {
  sweep(grid, out, [&](real &sum, real value, int dy, int dx) { sum += weights.at[dy][dx] * value; });
}
