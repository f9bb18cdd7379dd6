// A block computes ROWS x COLUMNS of c, and each thread THREAD_ROWS x THREAD_COLUMNS of that in registers.
// Slices of a and b, DEPTH deep, reach shared memory through a ring of STAGES asynchronous copies.
#include <kernelsweep/pack.cuh>

constexpr int ROW_PACKS = THREAD_ROWS / LANES, COLUMN_PACKS = THREAD_COLUMNS / LANES;
constexpr int WARP_ROWS = 4 * THREAD_ROWS, WARP_COLUMNS = 8 * THREAD_COLUMNS;
constexpr int BLOCK = ROWS / THREAD_ROWS * (COLUMNS / THREAD_COLUMNS);
constexpr int SLICES = (SIDE + DEPTH - 1) / DEPTH;
constexpr bool RAGGED = SIDE % ROWS || SIDE % COLUMNS || SIDE % DEPTH;
// The elements that move together: a pack, unless the rows are not aligned for it.
constexpr int RUN = SIDE % LANES ? 1 : LANES;

// The slice of a is transposed; its padding spreads the transposing writes over all banks.
struct alignas(16) Stage { real a[DEPTH][ROWS + LANES], b[DEPTH][COLUMNS]; };
constexpr int STAGES = 4 * sizeof(Stage) <= 48 * 1024 ? 4 : 3;
struct Operands { Pack a[ROW_PACKS], b[COLUMN_PACKS]; };

// Starts to copy COUNT elements to shared memory, or zeros where they lie outside the matrix.
template <int COUNT> __device__ __forceinline__ void copy(real *to, const real *from, bool inside) {
#if __CUDA_ARCH__ >= 800
  constexpr int bytes = COUNT * sizeof(real);
  const unsigned address = __cvta_generic_to_shared(to);
  const int read = inside ? bytes : 0;
  if (bytes == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(read));
  else asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(address), "l"(from), "r"(read), "n"(bytes));
#else
#pragma unroll
  for (int i = 0; i < COUNT; i++) to[i] = inside ? from[i] : 0;
#endif
}

__device__ __forceinline__ void end_slice() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;");
#endif
}

__device__ __forceinline__ void await_oldest_slice() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
#endif
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    gemm(const real *__restrict__ a, const real *__restrict__ b, real *__restrict__ c) {
  __shared__ Stage ring[STAGES];
  const int top = blockIdx.y * ROWS, left = blockIdx.x * COLUMNS;

  constexpr int B_WIDTH = COLUMNS / RUN < BLOCK ? COLUMNS / RUN : BLOCK;
  const int a_row = threadIdx.x / 8, a_k = threadIdx.x % 8;
  const int b_k = threadIdx.x / B_WIDTH, b_column = threadIdx.x % B_WIDTH * RUN;
  a += (long long)(top + a_row) * SIDE + a_k;
  b += (long long)b_k * SIDE + left + b_column;
  // Past the end, the last slice is fetched again: that costs less than a branch in the main loop.
  const auto fetch = [&](Stage &stage, int slice) {
    const long long start = min(slice, SLICES - 1) * DEPTH;
#pragma unroll
    for (int i = 0; i < ROWS; i += BLOCK / 8)
#pragma unroll
      for (int k = 0; k < DEPTH; k += 8)
        copy<1>(&stage.a[a_k + k][a_row + i], a + i * SIDE + start + k,
                !RAGGED || (top + a_row + i < SIDE && start + a_k + k < SIDE));
#pragma unroll
    for (int k = 0; k < DEPTH; k += BLOCK / B_WIDTH)
#pragma unroll
      for (int j = 0; j < COLUMNS; j += B_WIDTH * RUN)
        copy<RUN>(&stage.b[b_k + k][b_column + j], b + (start + k) * SIDE + j,
                  !RAGGED || (start + b_k + k < SIDE && left + b_column + j < SIDE));
    end_slice();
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

#pragma unroll
  for (int slice = 0; slice < STAGES - 1; slice++) fetch(ring[slice], slice);
  await_oldest_slice();
  real sums[THREAD_ROWS][THREAD_COLUMNS] = {};
  Operands next = read(ring[0], 0);
  int reading = 0, filling = STAGES - 1;
#pragma unroll 1
  for (int slice = 0; slice < SLICES; slice++) {
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
      const Operands now = next;
      if (k == DEPTH - 1) {
        await_oldest_slice();
        filling = reading, reading = reading == STAGES - 1 ? 0 : reading + 1;
      }
      next = read(ring[reading], (k + 1) % DEPTH);
      if (k == 0) fetch(ring[filling], slice + STAGES - 1);
      // Back and forth, so that each multiply-add reuses an operand of the one before.
#pragma unroll
      for (int i = 0; i < THREAD_ROWS; i++)
#pragma unroll
        for (int step = 0; step < THREAD_COLUMNS; step++) {
          const int j = i % 2 ? THREAD_COLUMNS - 1 - step : step;
          sums[i][j] = fma(now.a[i / LANES].v[i % LANES], now.b[j / LANES].v[j % LANES], sums[i][j]);
        }
    }
  }

  // Stores of whole packs would tie the sums to aligned registers, whose banks then clash in the main loop.
#pragma unroll
  for (int i = 0; i < THREAD_ROWS; i++)
#pragma unroll
    for (int j = 0; j < THREAD_COLUMNS; j++) {
      const int y = top + row + i / LANES * 4 * LANES + i % LANES;
      const int x = left + column + j / LANES * 8 * LANES + j % LANES;
      if (!RAGGED || (y < SIDE && x < SIDE)) c[(long long)y * SIDE + x] = sums[i][j];
    }
}
