#include "arms.h"

#if BY_WARP
#define TAKES_FIRST_ARM(gid) (((gid) >> 5) % 2 == 0)  // a debug build would really divide by 32
#else
#define TAKES_FIRST_ARM(gid) ((gid) % 2 == 0)
#endif

// Unrolled as far as the compiler likes, 32 arms outgrow the instruction cache, which slows even one path.
#define CASE(arm) case arm: _Pragma("unroll 8") ARM(arm, word); break;
#define FOUR_CASES(arm) CASE((arm)) CASE((arm + 1)) CASE((arm + 2)) CASE((arm + 3))

// The size is a whole number of blocks: a bounds check would be one more branch.
extern "C" __global__ void kernel(int steps, const unsigned *words, unsigned *out) {
  const int gid = threadIdx.x + blockDim.x * blockIdx.x;
#if PARITY
  if (TAKES_FIRST_ARM(gid))
    out[gid] = 0;
  else
    out[gid] = 1;
#else
  unsigned word = words[gid & (PERIOD - 1)];
#if HEAVY
  if (TAKES_FIRST_ARM(gid))
    ARM(0, word);
  else
    ARM(1, word);
#elif BRANCH_FREE
  unsigned other = word;
  for (int step = 0; step < steps; step++) STEP(0, word), STEP(1, other);
  const unsigned mask = -(gid & 1);
  word = (word & ~mask) | (other & mask);
#else
  switch ((gid / 32 + gid % PATHS) % 32) {
    FOUR_CASES(0) FOUR_CASES(4) FOUR_CASES(8) FOUR_CASES(12)
    FOUR_CASES(16) FOUR_CASES(20) FOUR_CASES(24) FOUR_CASES(28)
  }
#endif
  out[gid] = word;
#endif
}
