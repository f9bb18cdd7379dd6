// One pass with decoupled look-back (Merrill and Garland, 2016). A block holds a tile in registers,
// posts its total, and adds up its predecessors' posts back to one that already covers all before it.
// As in CUB, this relies on blocks starting in the order of their index.
#include <kernelsweep/pack.cuh>

constexpr unsigned ALL = 0xffffffffu;
constexpr int WARPS = BLOCK / 32, TILE = BLOCK * PACKS * LANES;

// Each word holds 32 bits of the value under a tag, so a post needs no fence. The tag is the call's even
// `stamp`, plus 1 once the value covers all earlier tiles; earlier calls' posts thus need no clearing.
constexpr int WORDS = WIDTH / 32;
struct Post { volatile unsigned long long words[POST_WORDS]; };
union Bits { real value; unsigned parts[WORDS]; };

__device__ __forceinline__ void write(Post &post, real value, unsigned tag) {
  const Bits bits{value};
#pragma unroll
  for (int w = 0; w < WORDS; w++) post.words[w] = (unsigned long long)tag << 32 | bits.parts[w];
}

__device__ __forceinline__ real await(const Post &post, unsigned stamp, bool &covers_all) {
  while (true) {
    const unsigned long long low = post.words[0], high = WORDS == 2 ? post.words[WORDS - 1] : low;
    const unsigned tag = low >> 32;
    if ((tag & ~1u) != stamp || high >> 32 != tag) continue;
    Bits bits;
    bits.parts[0] = low, bits.parts[WORDS - 1] = high;
    covers_all = tag & 1;
    return bits.value;
  }
}

// The sum of all tiles before this block's. One warp reads 32 posts at a time.
__device__ __forceinline__ real look_back(const Post *posts, unsigned stamp) {
  real sum = 0;
  for (int tile = (int)blockIdx.x - 1 - (int)threadIdx.x;; tile -= 32) {
    bool covers_all = true;
    const real value = tile < 0 ? 0 : await(posts[tile], stamp, covers_all);
    const unsigned complete = __ballot_sync(ALL, covers_all);
    if ((complete & ((1u << threadIdx.x) - 1)) == 0) sum += value;
    if (complete) return warp_sum(sum);
  }
}

template <bool WHOLE>
__device__ __forceinline__ void scan_tile(const real *x, real *sums, int count, Post *posts, unsigned stamp) {
  __shared__ real of_warp[WARPS], before_tile;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32, first = warp * 32 * PACKS + lane;
  Pack held[PACKS];
#pragma unroll
  for (int p = 0; p < PACKS; p++) {
    const int at = first + 32 * p;
    if (WHOLE) held[p] = ((const Pack *)x)[at];
    else for (int e = 0; e < LANES; e++) held[p].v[e] = at * LANES + e < count ? x[at * LANES + e] : 0;
  }
#if __CUDA_ARCH__ >= 900
  // A later tile starts on its way to the L2 cache, so that memory stays busy while blocks wait.
  if (AHEAD && threadIdx.x == 0 && blockIdx.x + AHEAD + 1 < gridDim.x)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(x + AHEAD * TILE), "n"(BLOCK * PACKS * 16));
#endif

  real total = 0;
#pragma unroll
  for (int p = 0; p < PACKS; p++) {
#pragma unroll
    for (int e = 1; e < LANES; e++) held[p].v[e] += held[p].v[e - 1];
    total += held[p].v[LANES - 1];
  }
  total = warp_sum(total);
  if (lane == 0) of_warp[warp] = total;
  __syncthreads();
  if (warp == 0) {
    total = warp_sum(lane < WARPS ? of_warp[lane] : 0);
    if (lane == 0) write(posts[blockIdx.x], total, stamp);
    const real before = look_back(posts, stamp);
    if (lane == 0) write(posts[blockIdx.x], before + total, stamp + 1), before_tile = before;
  }
  real carry = warp_sum(lane < warp ? of_warp[lane] : 0);
  __syncthreads();
  carry += before_tile;

#pragma unroll
  for (int p = 0; p < PACKS; p++) {
    real through = held[p].v[LANES - 1];
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
      const real lower = __shfl_up_sync(ALL, through, distance);
      if (lane >= distance) through += lower;
    }
    const real lower = __shfl_up_sync(ALL, through, 1), before = lane ? carry + lower : carry;
    carry += __shfl_sync(ALL, through, 31);
#pragma unroll
    for (int e = 0; e < LANES; e++) held[p].v[e] += before;
    const int at = first + 32 * p;
    if (WHOLE) ((Pack *)sums)[at] = held[p];
    else for (int e = 0; e < LANES; e++) if (at * LANES + e < count) sums[at * LANES + e] = held[p].v[e];
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT)
    scan(const real *__restrict__ x, real *__restrict__ sums, long long n, Post *posts, unsigned stamp) {
  const long long start = (long long)blockIdx.x * TILE;
  if (start + TILE <= n) scan_tile<true>(x + start, sums + start, TILE, posts, stamp);
  else scan_tile<false>(x + start, sums + start, n - start, posts, stamp);
}
