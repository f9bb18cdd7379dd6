// Threads take neighbouring chunks in rounds. While one chunk is scanned from the cache, the thread's next
// is read and summed, so that memory sees one read and one streamed write of each element.
// search CHUNK_KB: 128 32
#include <kernelsweep/simd.h>
#include <omp.h>

#include "../_lanes/ints.h"

enum { CHUNK = CHUNK_KB * 1024 / sizeof(real) };

// Lane i of the result is lane from[i] of `value`, or zero where from[i] is negative.
static inline vec pick(vec value, ints from) {
#ifdef __clang__
  vec picked;
  UNROLLED for (int lane = 0; lane < LANES; lane++) picked[lane] = from[lane] < 0 ? 0 : value[from[lane]];
  return picked;
#else
  return __builtin_shuffle((vec){0}, value, from + LANES);
#endif
}

// Streams out the running sums of one vector, and returns the carry for the next in every lane.
static inline vec scan_vector(const real *x, real *sums, vec carry) {
  ints lanes = {0};
  UNROLLED for (int lane = 0; lane < LANES; lane++) lanes[lane] = lane;
  vec through = load(x);
  UNROLLED for (int step = 0; step < __builtin_ctz(LANES); step++) through += pick(through, lanes - (1 << step));
  stream(sums, carry + through);
  return carry + through[LANES - 1];
}

static inline int64_t clamp(int64_t value, int64_t most) { return value < 0 ? 0 : value < most ? value : most; }

void run(int64_t n, const real *x, real *sums) {
  const int64_t whole = n / LANES * LANES;
  // Rounds alternate between two sets of totals, so one barrier a round is enough.
  real totals[2][omp_get_max_threads()];
#pragma omp parallel
  {
    const int me = omp_get_thread_num(), threads = omp_get_num_threads();
    // At least eight rounds, since the first only reads and the last only writes.
    const int64_t chunk = clamp((whole / (8 * threads) / 4096 + 1) * 4096, CHUNK), round = chunk * threads;
    real before_round = 0;
    vec carry = {0};
    for (int64_t start = -round, set = 0; start < whole; start += round, set ^= 1) {
      const int64_t mine = start + me * chunk, next = mine + round;
      const int64_t to_scan = start < 0 ? 0 : clamp(whole - mine, chunk), to_sum = clamp(whole - next, chunk);
      vec total = {0};
      for (int64_t i = 0; i < to_scan || i < to_sum; i += LANES) {
        if (i < to_sum) total += load(x + next + i);
        if (i < to_scan) carry = scan_vector(x + mine + i, sums + mine + i, carry);
      }
      if (start + round >= whole) break;
      totals[set][me] = sum_lanes(total);
#pragma omp barrier
      for (int thread = 0; thread < threads; thread++) {
        if (thread == me) carry = splat(before_round);
        before_round += totals[set][thread];
      }
    }
    stream_fence();
  }
  for (int64_t i = whole; i < n; i++) sums[i] = (i ? sums[i - 1] : 0) + x[i];
}
