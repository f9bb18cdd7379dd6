// A block's share of the product, as tiling.py divides it, and the copies that bring its slices to shared memory.
#pragma once
#include <kernelsweep/pack.cuh>

struct Share {
  int top, left, first, slices;
  bool adds;

  __device__ static Share of_block() {
    int tile = blockIdx.x, first = 0, end = SLICES;
    const bool adds = PARTS > 1 && tile >= WHOLE;
    if constexpr (PARTS > 1)
      if (adds) {
        const int part = (tile - WHOLE) / SHARED;
        tile -= part * SHARED, first = SLICES * part / PARTS, end = SLICES * (part + 1) / PARTS;
      }
    return {tile / ACROSS * ROWS, tile % ACROSS * COLUMNS, first, end - first, adds};
  }

  // Past the end, the last slice is fetched again: that costs less than a branch in the main loop.
  __device__ long long start(int slice) const { return (first + min(slice, slices - 1)) * DEPTH; }

  __device__ void put(real *to, const Pack sums) const {
    if (!adds) return void(*(Pack *)to = sums);
#if __CUDA_ARCH__ >= 900 && WIDTH == 32
    atomicAdd((float4 *)to, {sums.v[0], sums.v[1], sums.v[2], sums.v[3]});
#else
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) atomicAdd(to + lane, sums.v[lane]);
#endif
  }
};

template <int COUNT> __device__ __forceinline__ void start_copy(real *to, const real *from) {
#if __CUDA_ARCH__ >= 800
  constexpr int bytes = COUNT * sizeof(real);
  const unsigned address = __cvta_generic_to_shared(to);
  if (bytes == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from));
  else asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from), "n"(bytes));
#else
#pragma unroll
  for (int i = 0; i < COUNT; i++) to[i] = from[i];
#endif
}

__device__ __forceinline__ void end_slice() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;");
#endif
}

template <int RING> __device__ __forceinline__ void await_oldest_slice() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(RING - 2) : "memory");
#endif
  __syncthreads();
}

// Calls `multiply(read(stage, k))` for every STEP-th k of the block's slices. Operands are read a step ahead.
template <int STEP, int RING, typename Stage, typename Fetch, typename Read, typename Multiply>
__device__ __forceinline__ void for_each_step(Stage *ring, int slices, Fetch fetch, Read read, Multiply multiply) {
#pragma unroll
  for (int slice = 0; slice < RING - 1; slice++) fetch(ring[slice], slice), end_slice();
  await_oldest_slice<RING>();
  auto next = read(ring[0], 0);
  int reading = 0, filling = RING - 1;
#pragma unroll 1
  for (int slice = 0; slice < slices; slice++) {
#pragma unroll
    for (int k = 0; k < DEPTH; k += STEP) {
      const auto now = next;
      if (k == DEPTH - STEP) {
        await_oldest_slice<RING>();
        filling = reading, reading = reading == RING - 1 ? 0 : reading + 1;
      }
      next = read(ring[reading], (k + STEP) % DEPTH);
      if (k == 0) fetch(ring[filling], slice + RING - 1), end_slice();
      multiply(now);
    }
  }
}
