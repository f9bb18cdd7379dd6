// A row is read once, and waits in registers until its maximum and its sum are known.
// TEAM threads of a block share a row, and so do the CLUSTER blocks of a cluster. A thread holds PACKS packs.
// A row that is longer than that takes several ROUNDS, and all but the last are read twice.
constexpr int LANES = 16 / sizeof(real), THREADS = TEAM * CLUSTER, WARPS = THREADS / 32;
// Exponentials of 16-bit values take twice their registers. Where those are short, they are computed again.
constexpr bool KEEPS_POWERS = ROUNDS == 1 && (WIDTH == 32 || PACKS <= 4);
constexpr float LOWEST = -3.402823466e38f;  // finite, so that a thread with only masked values gets no NaN

#if defined(DTYPE_float16)
using Pair = __half2;
#elif defined(DTYPE_bfloat16)
using Pair = __nv_bfloat162;
#else
using Pair = float2;
#endif
union Pack {
  uint4 bits;
  Pair pairs[LANES / 2];
  real v[LANES];
  __device__ Pack() {}
  __device__ float operator[](const int lane) const {
#ifdef DTYPE_bfloat16  // the header's conversion takes two instructions for a word's upper half
    const unsigned word = (&bits.x)[lane / 2];
    return __uint_as_float(lane % 2 ? word & 0xFFFF0000 : word << 16);
#else
    return v[lane];
#endif
  }
};
struct alignas(8) Partial { float top, sum; };  // the sum of exp(x - top)

__device__ __forceinline__ float maximum(const Pack (&packs)[PACKS]) {
#if WIDTH == 32
  float top = LOWEST;
#pragma unroll
  for (int i = 0; i < PACKS * LANES; i++) top = fmaxf(top, packs[i / LANES].v[i % LANES]);
  return top;
#else
  Pair tops = packs[0].pairs[0];
#pragma unroll
  for (int i = 1; i < PACKS * 4; i++) tops = __hmax2(tops, packs[i / 4].pairs[i % 4]);
  return fmaxf(float(tops.x), float(tops.y));
#endif
}

// The compiler cannot know that `zero` is, so it converts the values anew where it would keep them as floats.
__device__ __forceinline__ void forget(uint4 &bits, const unsigned zero) {
  bits.x ^= zero, bits.y ^= zero, bits.z ^= zero, bits.w ^= zero;
}

template <int WIDE> __device__ __forceinline__ Partial merge_lanes(const Partial own) {
  float top = own.top;
#pragma unroll
  for (int distance = WIDE / 2; distance > 0; distance /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, distance));
  float sum = own.sum * __expf(own.top - top);
#pragma unroll
  for (int distance = WIDE / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
  return {top, sum};
}

#if CLUSTER > 1
#define CLUSTER_SHAPE __cluster_dims__(CLUSTER, 1, 1)
__shared__ unsigned long long arrivals;  // a barrier that counts the bytes of the warps' partials
__device__ __forceinline__ unsigned in_shared(const void *pointer) { return __cvta_generic_to_shared(pointer); }

__device__ __forceinline__ void prepare_exchange() {
  if (threadIdx.x == 0)
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 "fence.mbarrier_init.release.cluster;" ::"r"(in_shared(&arrivals)), "n"(WARPS * 8) : "memory");
  __syncwarp();
  asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
}

// Into every block's `slot`. An ordinary store and a barrier of the cluster would need a fence of the whole GPU.
__device__ __forceinline__ void exchange(Partial *slot, const Partial of_warp, const int lane) {
  asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
  if (lane < CLUSTER)
    asm volatile("{ .reg .b32 to, barrier;"
                 "mapa.shared::cluster.u32 to, %0, %2; mapa.shared::cluster.u32 barrier, %1, %2;"
                 "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.f32 [to], {%3, %4}, [barrier]; }"
                 ::"r"(in_shared(slot)), "r"(in_shared(&arrivals)), "r"(lane), "f"(of_warp.top), "f"(of_warp.sum)
                 : "memory");
  for (int done = 0; !done;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(in_shared(&arrivals)) : "memory");
}
#else
#define CLUSTER_SHAPE
__device__ __forceinline__ void prepare_exchange() {}
__device__ __forceinline__ void exchange(Partial *slot, const Partial of_warp, const int lane) {
  if (lane == 0) *slot = of_warp;
  __syncthreads();
}
#endif

__device__ __forceinline__ Partial merge_row(const Partial own, const int member) {
  if constexpr (THREADS <= 32) {
    return merge_lanes<THREADS>(own);
  } else {
    __shared__ Partial of_rows[BLOCK / TEAM][WARPS ? WARPS : 1];
    Partial *const partials = of_rows[threadIdx.x / TEAM];
    const int lane = threadIdx.x % 32;
    exchange(partials + member / 32, merge_lanes<32>(own), lane);
    Partial some = {LOWEST, 0};
#pragma unroll
    for (int warp = lane; warp < WARPS; warp += 32) some.top = fmaxf(some.top, partials[warp].top);
#pragma unroll
    for (int warp = lane; warp < WARPS; warp += 32) some.sum += partials[warp].sum * __expf(partials[warp].top - some.top);
    return merge_lanes<32>(some);
  }
}

extern "C" __global__ void CLUSTER_SHAPE __launch_bounds__(BLOCK, RESIDENT)
softmax(const real *x, real *y, const long long rows, const int row_length) {
  prepare_exchange();
  const long long row = (long long)(blockIdx.x / CLUSTER) * (BLOCK / TEAM) + threadIdx.x / TEAM;
  const int member = blockIdx.x % CLUSTER * TEAM + threadIdx.x % TEAM;
  const int columns = row < rows ? row_length : 0;
  x += row * row_length, y += row * row_length;
  // A row may start and end between packs. The first threads each take one of those loose values.
  const int head = min(columns, (int)(-row * row_length & (LANES - 1))), packs = (columns - head) / LANES;
  const int loose = member < head ? member : member + packs * LANES;
  const float nothing = __int_as_float(0xff800000);  // minus infinity

  Pack held[PACKS];
  const auto place = [&](const int round, const int p) { return (round * PACKS + p) * THREADS + member; };
  const auto load = [&](const int round) {
#pragma unroll
    for (int p = 0; p < PACKS; p++) {
#pragma unroll
      for (int lane = 0; lane < LANES; lane++) held[p].v[lane] = real(nothing);
      if (place(round, p) < packs) held[p].bits = ((const uint4 *)(x + head))[place(round, p)];
    }
  };

  const real single = loose < columns ? x[loose] : real(nothing);
  float powers[PACKS][LANES];
  Partial own = {LOWEST, 0};
#pragma unroll 1
  for (int round = 0; round < ROUNDS; round++) {
    load(round);
    const float top = fmaxf(fmaxf(own.top, float(single)), maximum(held));
    float sum = 0;
#pragma unroll
    for (int p = 0; p < PACKS; p++) {
#pragma unroll
      for (int lane = 0; lane < LANES; lane++) sum += powers[p][lane] = __expf(held[p][lane] - top);
      if (WIDTH == 16 && !KEEPS_POWERS) forget(held[p].bits, row_length >> 31);
    }
    own = {top, sum + (round ? own.sum * __expf(own.top - top) : __expf(float(single) - top))};
  }

  const Partial whole = merge_row(own, member);
  const float log_sum = __log2f(whole.sum);
  const auto share = [&](const float value) { return exp2f(fmaf(value - whole.top, 1.44269504f, -log_sum)); };
  const float scale = share(own.top);
#pragma unroll 1
  for (int round = ROUNDS - 1; round >= 0; round--) {
    if (round < ROUNDS - 1) load(round);
#pragma unroll
    for (int p = 0; p < PACKS; p++) {
      Pack results;
#pragma unroll
      for (int lane = 0; lane < LANES; lane++)
        results.v[lane] = real(KEEPS_POWERS ? powers[p][lane] * scale : share(held[p][lane]));
      if (place(round, p) < packs) ((uint4 *)(y + head))[place(round, p)] = results.bits;
    }
  }
  if (loose < columns) y[loose] = real(share(single));
}
