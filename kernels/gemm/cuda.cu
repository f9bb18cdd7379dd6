// A block computes ROWS x COLUMNS of c, and each thread THREAD_ROWS x THREAD_COLUMNS of that in registers.
// Slices of a and b, DEPTH deep, reach shared memory through a ring of STAGES asynchronous copies.
#include "slices.cuh"

constexpr int ROW_PACKS = THREAD_ROWS / LANES, COLUMN_PACKS = THREAD_COLUMNS / LANES;
constexpr int WARP_ROWS = 4 * THREAD_ROWS, WARP_COLUMNS = 8 * THREAD_COLUMNS;
constexpr int BLOCK = ROWS / THREAD_ROWS * (COLUMNS / THREAD_COLUMNS);

// The slice of a is transposed; its padding spreads the transposing writes over all banks.
struct alignas(16) Stage { real a[DEPTH][ROWS + LANES], b[DEPTH][COLUMNS]; };
constexpr int STAGES = 4 * sizeof(Stage) <= 48 * 1024 ? 4 : 3;
struct Operands { Pack a[ROW_PACKS], b[COLUMN_PACKS]; };

extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    gemm(const real *__restrict__ a, const real *__restrict__ b, real *__restrict__ c) {
  __shared__ Stage ring[STAGES];
  const Share share = Share::of_block();

  constexpr int B_WIDTH = COLUMNS / LANES < BLOCK ? COLUMNS / LANES : BLOCK;
  const int a_row = threadIdx.x / 8, a_k = threadIdx.x % 8;
  const int b_k = threadIdx.x / B_WIDTH, b_column = threadIdx.x % B_WIDTH * LANES;
  a += (long long)(share.top + a_row) * PITCH + a_k;
  b += (long long)b_k * PITCH + share.left + b_column;
  const auto fetch = [&](Stage &stage, int slice) {
    const long long start = share.start(slice);
#pragma unroll
    for (int i = 0; i < ROWS; i += BLOCK / 8)
#pragma unroll
      for (int k = 0; k < DEPTH; k += 8) start_copy<1>(&stage.a[a_k + k][a_row + i], a + i * PITCH + start + k);
#pragma unroll
    for (int k = 0; k < DEPTH; k += BLOCK / B_WIDTH)
#pragma unroll
      for (int j = 0; j < COLUMNS; j += B_WIDTH * LANES)
        start_copy<LANES>(&stage.b[b_k + k][b_column + j], b + (start + k) * PITCH + j);
  };

  // A warp is 4 x 8 threads in zigzag order: neighbours read the same pack, which halves the cost of a read.
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int row = warp / (COLUMNS / WARP_COLUMNS) * WARP_ROWS + (lane / 16 * 2 + lane % 2) * LANES;
  const int column = warp % (COLUMNS / WARP_COLUMNS) * WARP_COLUMNS + lane / 2 % 8 * LANES;
  const auto read = [&](const Stage &stage, int k) {
    Operands operands;
#pragma unroll
    for (int i = 0; i < ROW_PACKS; i++) operands.a[i] = *(const Pack *)&stage.a[k][row + i * 4 * LANES];
#pragma unroll
    for (int j = 0; j < COLUMN_PACKS; j++) operands.b[j] = *(const Pack *)&stage.b[k][column + j * 8 * LANES];
    return operands;
  };

  real sums[THREAD_ROWS][THREAD_COLUMNS] = {};
  for_each_step<1, STAGES>(ring, share.slices, fetch, read, [&](const Operands &now) {
    // Back and forth, so that each multiply-add reuses an operand of the one before.
#pragma unroll
    for (int i = 0; i < THREAD_ROWS; i++)
#pragma unroll
      for (int step = 0; step < THREAD_COLUMNS; step++) {
        const int j = i % 2 ? THREAD_COLUMNS - 1 - step : step;
        sums[i][j] = fma(now.a[i / LANES].v[i % LANES], now.b[j / LANES].v[j % LANES], sums[i][j]);
      }
  });

  // Sums leave through shared memory, a row of each warp's threads at a time. Stored straight from registers,
  // whole packs would tie the sums to aligned registers, whose banks then clash in the main loop.
  await_oldest_slice<2>();
  static_assert(sizeof ring >= BLOCK * THREAD_COLUMNS * sizeof(real));
  volatile real(*lines)[WARP_COLUMNS] = (real(*)[WARP_COLUMNS])ring + 4 * warp;
  c += (long long)(share.top + row / WARP_ROWS * WARP_ROWS) * PITCH + share.left + column / WARP_COLUMNS * WARP_COLUMNS;
#pragma unroll
  for (int i = 0; i < THREAD_ROWS; i++) {
    __syncwarp();
#pragma unroll
    for (int j = 0; j < THREAD_COLUMNS; j++)
      lines[row % WARP_ROWS / LANES][column % WARP_COLUMNS + j / LANES * 8 * LANES + j % LANES] = sums[i][j];
    __syncwarp();
#pragma unroll
    for (int j = 0; j < COLUMN_PACKS; j++) {
      const int line = lane / 8, x = (lane % 8 + 8 * j) * LANES;
      share.put(c + (i / LANES * 4 * LANES + i % LANES + line * LANES) * PITCH + x, *(const Pack *)&lines[line][x]);
    }
  }
}
