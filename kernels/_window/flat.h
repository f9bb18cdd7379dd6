// A 3 x 3 window over the grid as one long row, so that every store is aligned and streamed, whatever the side.
#pragma once
#include "../_lanes/ints.h"

enum { AHEAD = 1024 / sizeof(real) };

// A grid that one thread sweeps quicker is small, and then ordinary stores win.
static inline void put(real *to, vec sums) { SERIAL ? store(to, sums) : stream(to, sums); }

// The sums of the points from `centre` on. A lane has a neighbour to its left or right where that mask is set.
static inline vec sums_around(const real *centre, int64_t pitch, const real *weights, ints left, ints right) {
  vec sum = splat(0);
  UNROLLED for (int dy = 0; dy < TAPS; dy++) UNROLLED for (int dx = 0; dx < TAPS; dx++) {
    const ints values = (ints)load(centre + (dy - 1) * pitch + dx - 1);
    sum = add_tap(sum, (vec)(dx == 0 ? values & left : dx == 2 ? values & right : values), weights, dy, dx);
  }
  return sum;
}

// Set in every lane but `first` and each n-th after it.
static inline ints all_but(int64_t first, int64_t n) {
  ints lanes, mask = ~(ints){0};
  UNROLLED for (int lane = 0; lane < LANES; lane++) lanes[lane] = lane;
  for (; first < LANES; first += n) mask &= lanes != (int)first;
  return mask;
}

// For the first and the last row, which work on a zero-padded copy.
static __attribute__((noinline)) void at_border(int64_t n, const real *in, const real *weights, real *out, int64_t at,
                                                ints left, ints right) {
  real padded[TAPS][LANES + 2] = {0};
  for (int dy = 0; dy < TAPS; dy++) {
    const int64_t from = at + (dy - 1) * n - 1, first = from < 0 ? 0 : from;
    const int64_t count = (from + LANES + 2 < n * n ? from + LANES + 2 : n * n) - first;
    if (count > 0) memcpy(&padded[dy][first - from], in + first, count * sizeof(real));
  }
  const vec sums = sums_around(&padded[1][1], LANES + 2, weights, left, right);
  if (at + LANES <= n * n) put(out + at, sums);
  else memcpy(out + at, &sums, (n * n - at) * sizeof(real));
}

// For a vector that touches a row's end.
static inline void at_edge(int64_t n, const real *in, const real *weights, real *out, int64_t at, int64_t column) {
  const ints left = all_but(column ? n - column : 0, n), right = all_but(n - 1 - column, n);
  if (at > n && at + LANES + n < n * n) put(out + at, sums_around(in + at, n, weights, left, right));
  else at_border(n, in, weights, out, at, left, right);
}

static void sweep(int64_t n, const real *in, const real *restrict weights, real *restrict out) {
  const ints all = ~(ints){0};
  OMP(parallel)
  {
    // A row takes the vectors that start in it.
    OMP(for schedule(static) nowait)
    for (int64_t row = 0; row < n; row++) {
      const int64_t start = row * n, end = start + n;
      int64_t at = (start + LANES - 1) / LANES * LANES;
      if (row > 0 && row < n - 1) {
        if (at == start) at_edge(n, in, weights, out, at, 0), at += LANES;
        for (; at + LANES < end; at += LANES) {
          // One row at a time leaves too few loads in flight: a later row goes to L2, and this one's rest to L1.
          __builtin_prefetch(in + at + 3 * n, 0, 2), __builtin_prefetch(in + at + n + AHEAD);
          put(out + at, sums_around(in + at, n, weights, all, all));
        }
      }
      for (; at < end; at += LANES) at_edge(n, in, weights, out, at, at - start);
    }
    if (!SERIAL) stream_fence();
  }
}
