// A 3 x 3 window over the grid as one long row, so that every store is aligned and streamed, whatever the side.
#pragma once
#include "../_lanes/ints.h"

enum { AHEAD = 1024 / sizeof(real) };

// The sums of the points from `centre` on. A lane has a neighbour to its left or right where that mask is set.
static inline vec sums_around(const real *centre, int64_t pitch, const real *weights, ints left, ints right) {
  vec sum = splat(0);
  UNROLLED for (int dy = 0; dy < TAPS; dy++) UNROLLED for (int dx = 0; dx < TAPS; dx++) {
    const ints values = (ints)load(centre + (dy - 1) * pitch + dx - 1);
    sum = add_tap(sum, (vec)(dx == 0 ? values & left : dx == 2 ? values & right : values), weights, dy, dx);
  }
  return sum;
}

// For a vector that touches a row's end. In the first and last row it works on a zero-padded copy.
static void at_edge(int64_t n, const real *in, const real *weights, real *out, int64_t at, int64_t column) {
  ints left = ~(ints){0}, right = left;
  for (int64_t lane = column ? n - column : 0; lane < LANES; lane += n) left[lane] = 0;
  for (int64_t lane = n - 1 - column; lane < LANES; lane += n) right[lane] = 0;
  if (at > n && at + LANES + n < n * n) {
    stream(out + at, sums_around(in + at, n, weights, left, right));
    return;
  }
  real padded[TAPS][LANES + 2] = {0};
  for (int dy = 0; dy < TAPS; dy++) {
    const int64_t from = at + (dy - 1) * n - 1, first = from < 0 ? 0 : from;
    const int64_t count = (from + LANES + 2 < n * n ? from + LANES + 2 : n * n) - first;
    if (count > 0) memcpy(&padded[dy][first - from], in + first, count * sizeof(real));
  }
  const vec sums = sums_around(&padded[1][1], LANES + 2, weights, left, right);
  if (at + LANES <= n * n) stream(out + at, sums);
  else memcpy(out + at, &sums, (n * n - at) * sizeof(real));
}

static void sweep(int64_t n, const real *in, const real *restrict weights, real *restrict out) {
  const ints all = ~(ints){0};
#pragma omp parallel
  {
    // A row takes the vectors that start in it.
#pragma omp for schedule(static) nowait
    for (int64_t row = 0; row < n; row++) {
      const int64_t start = row * n, end = start + n;
      int64_t at = (start + LANES - 1) / LANES * LANES;
      if (row > 0 && row < n - 1) {
        if (at == start) at_edge(n, in, weights, out, at, 0), at += LANES;
        for (; at + LANES < end; at += LANES) {
          // One row at a time leaves too few loads in flight: a later row goes to L2, and this one's rest to L1.
          __builtin_prefetch(in + at + 3 * n, 0, 2), __builtin_prefetch(in + at + n + AHEAD);
          stream(out + at, sums_around(in + at, n, weights, all, all));
        }
      }
      for (; at < end; at += LANES) at_edge(n, in, weights, out, at, at - start);
    }
    stream_fence();
  }
}
