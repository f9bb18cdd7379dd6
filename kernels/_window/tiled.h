// A tile of ROWS x COLUMNS sums stays in registers, and each vector loaded serves all rows that need it.
#pragma once

enum { VECTORS = VECTOR_BYTES == 64 ? 4 : 2, COLUMNS = VECTORS * LANES };

// `in` is the corner of the first window.
static __attribute__((noinline)) void tile(const real *in, int64_t in_pitch, const real *weights, real *out,
                                           int64_t out_pitch, int streamed) {
  vec sums[ROWS][VECTORS];
  UNROLLED for (int row = 0; row < ROWS; row++) UNROLLED for (int v = 0; v < VECTORS; v++) sums[row][v] = splat(0);
  // A wide window goes a column at a time, so that only that column's weights need registers.
#if RADIUS == 1
  UNROLLED
#else
#pragma GCC unroll 1
#endif
  for (int dx = 0; dx < TAPS; dx++)
    UNROLLED for (int y = 0; y < ROWS + 2 * RADIUS; y++) UNROLLED for (int v = 0; v < VECTORS; v++) {
      const vec values = opaque(load(in + y * in_pitch + v * LANES + dx));
      UNROLLED for (int row = 0; row < ROWS; row++)
        if (row <= y && y - row < TAPS) sums[row][v] = opaque(add_tap(sums[row][v], values, weights, y - row, dx));
    }
  UNROLLED for (int row = 0; row < ROWS; row++) UNROLLED for (int v = 0; v < VECTORS; v++) {
    if (streamed) stream(out + row * out_pitch + v * LANES, sums[row][v]);
    else store(out + row * out_pitch + v * LANES, sums[row][v]);
  }
}

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

static void sweep(int64_t n, const real *in, const real *weights, real *out) {
  enum { PITCH = COLUMNS + 2 * RADIUS };
  const int streamed = STREAM && !SERIAL && n % LANES == 0;
  OMP(parallel)
  {
    OMP(for schedule(static) nowait)
    for (int64_t top = 0; top < n; top += ROWS)
      for (int64_t left = 0; left < n; left += COLUMNS) {
        // A tile at the border works on zero-padded copies.
        real padded[ROWS + 2 * RADIUS][PITCH], spare[ROWS][COLUMNS];
        const int inner = top >= RADIUS && left >= RADIUS && top + ROWS + RADIUS <= n && left + COLUMNS + RADIUS <= n;
        const int whole = top + ROWS <= n && left + COLUMNS <= n;
        if (!inner) {
          const int64_t first = left < RADIUS ? 0 : left - RADIUS, count = smaller(left + COLUMNS + RADIUS, n) - first;
          memset(padded, 0, sizeof padded);
          for (int64_t y = top < RADIUS ? 0 : top - RADIUS; y < smaller(top + ROWS + RADIUS, n); y++)
            memcpy(&padded[y - top + RADIUS][first - left + RADIUS], in + y * n + first, count * sizeof(real));
        }
        for (int row = 0; row < ROWS; row++)  // the tile below
          for (int v = 0; v < VECTORS; v++) __builtin_prefetch(in + (top + ROWS + RADIUS + row) * n + left + v * LANES, 0, 2);
        tile(inner ? in + (top - RADIUS) * n + left - RADIUS : (real *)padded, inner ? n : PITCH, weights,
             whole ? out + top * n + left : (real *)spare, whole ? n : COLUMNS, whole && streamed);
        if (!whole)
          for (int row = 0; row < smaller(ROWS, n - top); row++)
            memcpy(out + (top + row) * n + left, spare[row], smaller(COLUMNS, n - left) * sizeof(real));
      }
    if (streamed) stream_fence();
  }
}
