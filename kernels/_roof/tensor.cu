// Matrix instructions alone. Each four warps add a b^T to their sums STEPS times.
// a has 64 rows and b has COLUMNS, each of 128 bytes. Most instructions take 32 bytes of a row: a slice.
constexpr int ROWS = 64, ROW_BYTES = 128, SLICES = 4, TILES = COLUMNS / 8;

#if WIDTH == 64
using Word = double;
using Sum = double;
#else
using Word = unsigned;
using Sum = float;
#endif
using Sums = Sum[TILES][4];  // this thread's part of its warp's tiles of 16 x 8

#if DTYPE_bfloat16
#define DEPTH "k16"
#define TYPES ".f32.bf16.bf16"
#elif DTYPE_float16
#define DEPTH "k16"
#define TYPES ".f32.f16.f16"
#elif DTYPE_tfloat32
#define DEPTH "k8"
#define TYPES ".f32.tf32.tf32"
#elif DTYPE_float8_e4m3fn
#define DEPTH "k32"
#define TYPES ".f32.e4m3.e4m3"
#endif

#if WGMMA
#include "wgmma.cuh"
#else
#include "mma.cuh"
#endif

extern "C" __global__ void __launch_bounds__(BLOCK, 1) roof(const Word *a, const Word *b, Sum *out) {
  Sums sums = {};
  multiply(sums, a, b);
  const int row = (blockIdx.x * BLOCK + threadIdx.x) / 32 * 16 + threadIdx.x % 32 / 4;
  out += row * COLUMNS + threadIdx.x % 4 * 2;
#pragma unroll
  for (int tile = 0; tile < TILES; tile++)
#pragma unroll
    for (int i = 0; i < 4; i++) out[i / 2 * 8 * COLUMNS + 8 * tile + i % 2] = sums[tile][i];
}
