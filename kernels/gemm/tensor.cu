// float64 on the tensor cores, which round as a chain of multiply-adds does. A warp has WARP_ROWS x WARP_COLUMNS of c.
#include "slices.cuh"

constexpr int BLOCK = 32 * (ROWS / WARP_ROWS) * (COLUMNS / WARP_COLUMNS);
constexpr int DOWN = WARP_ROWS / 8, ALONG = WARP_COLUMNS / 8;

// With this padding, the 4 x 4 elements that half a warp reads lie in different banks.
struct alignas(16) Stage { double a[ROWS][DEPTH + 4], b[DEPTH][COLUMNS + 4]; };
struct Operands { double a[DOWN], b[ALONG]; };

// Two 8 x 8 tiles, one above the other, take four steps of k.
__device__ __forceinline__ void multiply_add(Pack &upper, Pack &lower, double of_upper, double of_lower, double b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(upper.v[0]), "+d"(upper.v[1]), "+d"(lower.v[0]), "+d"(lower.v[1])
      : "d"(of_upper), "d"(of_lower), "d"(b));
#else
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%6}, {%0, %1};\n"
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%6}, {%2, %3};"
      : "+&d"(upper.v[0]), "+&d"(upper.v[1]), "+&d"(lower.v[0]), "+&d"(lower.v[1])
      : "d"(of_upper), "d"(of_lower), "d"(b));
#endif
}

template <int HEIGHT, int LENGTH, typename Rows> __device__ __forceinline__ void fetch_part(Rows &to, const double *from) {
  const int y = threadIdx.x / (LENGTH / 2), x = threadIdx.x % (LENGTH / 2) * 2;
#pragma unroll
  for (int i = 0; i < HEIGHT; i += BLOCK / (LENGTH / 2)) start_copy<2>(&to[y + i][x], from + (y * PITCH + x) + i * PITCH);
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT)
    gemm(const double *__restrict__ a, const double *__restrict__ b, double *__restrict__ c) {
  extern __shared__ Stage ring[];
  const Share share = Share::of_block();
  a += (long long)share.top * PITCH, b += share.left;
  const auto fetch = [&](Stage &stage, int slice) {
    fetch_part<ROWS, DEPTH>(stage.a, a + share.start(slice));
    fetch_part<DEPTH, COLUMNS>(stage.b, b + share.start(slice) * PITCH);
  };

  const int warp = threadIdx.x / 32, group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
  const int row = warp / (COLUMNS / WARP_COLUMNS) * WARP_ROWS + group, left = warp % (COLUMNS / WARP_COLUMNS) * WARP_COLUMNS;
  const auto read = [&](const Stage &stage, int k) {
    Operands operands;
#pragma unroll
    for (int i = 0; i < DOWN; i++) operands.a[i] = stage.a[row + 8 * i][k + member];
#pragma unroll
    for (int j = 0; j < ALONG; j++) operands.b[j] = stage.b[k + member][left + 8 * j + group];
    return operands;
  };

  Pack sums[DOWN][ALONG] = {};
  for_each_step<4, STAGES>(ring, share.slices, fetch, read, [&](const Operands &now) {
#pragma unroll
    for (int i = 0; i < DOWN; i += 2)
#pragma unroll
      for (int j = 0; j < ALONG; j++) multiply_add(sums[i][j], sums[i + 1][j], now.a[i], now.a[i + 1], now.b[j]);
  });

  c += (long long)(share.top + row) * PITCH + share.left + left + 2 * member;
#pragma unroll
  for (int i = 0; i < DOWN; i++)
#pragma unroll
    for (int j = 0; j < ALONG; j++) share.put(c + 8 * i * PITCH + 8 * j, sums[i][j]);
}
