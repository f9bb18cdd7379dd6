#define PRAGMA(text) _Pragma(#text)
#define UNROLL(factor) PRAGMA(unroll factor)

// A float, float2 or float4, with the arithmetic that C gives its vectors.
struct alignas(4 * LANES) vec { float lane[LANES]; };

#define LANEWISE(operation, Left, Right, value)                                         \
  __device__ __forceinline__ vec operator operation(const Left left, const Right right) { \
    vec result;                                                                         \
    UNROLL(LANES) for (int i = 0; i < LANES; i++) result.lane[i] = value;               \
    return result;                                                                      \
  }
LANEWISE(*, vec, vec, left.lane[i] * right.lane[i])
LANEWISE(*, float, vec, left * right.lane[i])
LANEWISE(+, vec, vec, left.lane[i] + right.lane[i])
LANEWISE(+, vec, float, left.lane[i] + right)

extern "C" __global__ void kernel(const float *__restrict__ x, const float *__restrict__ y, float *__restrict__ out) {
  const unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
  if (item >= ITEMS) return;
#include "loop.h"
}
