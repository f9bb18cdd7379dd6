// `Pack`: the 16 bytes that one thread loads or stores in one instruction (a float4 or a double2).
#pragma once

constexpr int LANES = 16 / sizeof(real);
struct alignas(16) Pack { real v[LANES]; };

__device__ __forceinline__ real sum_lanes(const Pack pack) {
  real sum = pack.v[0];
#pragma unroll
  for (int lane = 1; lane < LANES; lane++) sum += pack.v[lane];
  return sum;
}

// The sum over a full warp, in every lane.
__device__ __forceinline__ real warp_sum(real value) {
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(0xffffffffu, value, distance);
  return value;
}
