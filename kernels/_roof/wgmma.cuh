// Hopper's instructions for four warps, whose operands stay in shared memory. They need sm_90a.
static_assert(COLUMNS == 256, "the instruction's shape");

#if WIDTH == 16
#define NOT_TRANSPOSED ", 0, 0"
#else
#define NOT_TRANSPOSED ""
#endif
#define TILE(t) "+f"(d[t][0]), "+f"(d[t][1]), "+f"(d[t][2]), "+f"(d[t][3])
#define EIGHT_TILES(t) TILE(t), TILE(t + 1), TILE(t + 2), TILE(t + 3), TILE(t + 4), TILE(t + 5), TILE(t + 6), TILE(t + 7)
#define ALL_TILES EIGHT_TILES(0), EIGHT_TILES(8), EIGHT_TILES(16), EIGHT_TILES(24)

using Descriptor = unsigned long long;
constexpr int CHUNKS = ROW_BYTES / 16;

// Copies a matrix in the 128-byte swizzle, where a row's number permutes its chunks of 16 bytes.
__device__ __forceinline__ Descriptor place(uint4 *to, const Word *matrix, int rows) {
  for (int i = threadIdx.x; i < rows * CHUNKS; i += BLOCK) to[i ^ (i / CHUNKS % 8)] = reinterpret_cast<const uint4 *>(matrix)[i];
  // Its fields count chunks: the start, an offset that this layout ignores, and the step to the next 8 rows.
  const Descriptor start = (__cvta_generic_to_shared(to) & 0x3FFFF) / 16, swizzle_128 = 1;
  return start | 1 << 16 | Descriptor(8 * CHUNKS) << 32 | swizzle_128 << 62;
}

__device__ __forceinline__ void multiply_add(Sums &d, Descriptor a, Descriptor b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n256" DEPTH TYPES " {"
               "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
               "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
               "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
               "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, "
               "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "
               "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "
               "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, "
               "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
               "}, %128, %129, 1, 1, 1" NOT_TRANSPOSED ";"
               : ALL_TILES
               : "l"(a), "l"(b));
}

__device__ __forceinline__ void multiply(Sums &d, const Word *a, const Word *b) {
  __shared__ __align__(1024) uint4 shared[(ROWS + COLUMNS) * CHUNKS];
  const Descriptor of_a = place(shared, a, ROWS), of_b = place(shared + ROWS * CHUNKS, b, COLUMNS);
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
#pragma unroll 1
  for (int step = 0; step < STEPS; step++) {
    asm volatile("wgmma.fence.sync.aligned;" : ALL_TILES : : "memory");
#pragma unroll
    for (int slice = 0; slice < SLICES; slice++) multiply_add(d, of_a + 2 * slice, of_b + 2 * slice);
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;" : ALL_TILES : : "memory");
}
