// A warp's instructions, whose operands stay in registers.
constexpr int ROW_WORDS = ROW_BYTES / sizeof(Word), OWN_WORDS = ROW_WORDS / 4;
using Fragment = Word[OWN_WORDS];  // every fourth word of a row

__device__ __forceinline__ void read_fragment(Fragment &fragment, const Word *matrix, int top) {
#pragma unroll
  for (int i = 0; i < OWN_WORDS; i++) fragment[i] = matrix[(top + threadIdx.x % 32 / 4) * ROW_WORDS + 4 * i + threadIdx.x % 4];
}

#if WIDTH == 64 && __CUDA_ARCH__ >= 900
constexpr int WORDS_AT_ONCE = 4;
#elif WIDTH == 64 || __CUDA_ARCH__ < 800
constexpr int WORDS_AT_ONCE = 1;
#else
constexpr int WORDS_AT_ONCE = 2;
#endif

// `upper` and `lower` are of rows of a that lie 8 apart.
__device__ __forceinline__ void multiply_add(Sum (&d)[4], const Word *upper, const Word *lower, const Word *b) {
#if WIDTH == 64 && __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3},"
               "{%4, %5, %6, %7, %8, %9, %10, %11}, {%12, %13, %14, %15}, {%0, %1, %2, %3};"
               : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
               : "d"(upper[0]), "d"(lower[0]), "d"(upper[1]), "d"(lower[1]), "d"(upper[2]), "d"(lower[2]),
                 "d"(upper[3]), "d"(lower[3]), "d"(b[0]), "d"(b[1]), "d"(b[2]), "d"(b[3]));
#elif WIDTH == 64
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%6}, {%0, %1};\n"
               "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%6}, {%2, %3};"
               : "+&d"(d[0]), "+&d"(d[1]), "+&d"(d[2]), "+&d"(d[3])
               : "d"(*upper), "d"(*lower), "d"(*b));
#elif __CUDA_ARCH__ < 800
  asm volatile("mma.sync.aligned.m16n8k8.row.col" TYPES ".f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
               : "r"(*upper), "r"(*lower), "r"(*b));
#else
  asm volatile("mma.sync.aligned.m16n8" DEPTH ".row.col" TYPES ".f32 {%0, %1, %2, %3},"
               "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
               : "r"(upper[0]), "r"(lower[0]), "r"(upper[1]), "r"(lower[1]), "r"(b[0]), "r"(b[1]));
#endif
}

__device__ __forceinline__ void multiply(Sums &sums, const Word *a, const Word *b) {
  Fragment upper, lower, of_b[TILES];
  const int top = threadIdx.x / 32 * 16 % ROWS;
  read_fragment(upper, a, top);
  read_fragment(lower, a, top + 8);
#pragma unroll
  for (int tile = 0; tile < TILES; tile++) read_fragment(of_b[tile], b, 8 * tile);
#pragma unroll 2
  for (int step = 0; step < STEPS; step++)
#pragma unroll
    for (int k = 0; k < OWN_WORDS; k += WORDS_AT_ONCE)
#pragma unroll
      for (int tile = 0; tile < TILES; tile++) multiply_add(sums[tile], upper + k, lower + k, of_b[tile] + k);
}
