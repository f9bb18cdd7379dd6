// Sources come from constant memory, so they reach the arithmetic through the warp's uniform registers.
// That spares reads of the register file, whose two banks are what holds the tiled kernel back.
#include "body.cuh"

__constant__ Body sources[SOURCES];

// Each row of blocks takes SHARE of the `count` sources, and adds into zeroed output.
extern "C" __global__ void __launch_bounds__(BLOCK, 1)
    broadcast(const Body *__restrict__ bodies, real *accelerations, int n, real softening, int count) {
  Targets targets(bodies, n);
  const int start = blockIdx.y * SHARE;
  constexpr int unroll = UNROLL;
  if (start + SHARE <= count) {
#pragma unroll unroll
    for (int j = 0; j < SHARE; j++) targets.attract(sources[start + j], softening);
  } else {
#pragma unroll 1
    for (int j = start; j < count; j++) targets.attract(sources[j], softening);
  }
  targets.write(accelerations, n, true);
}
