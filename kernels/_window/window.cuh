// A weighted sum over a window of RADIUS on a SIDE x SIDE grid, with zeros outside.
// A thread keeps ROWS x SPAN sums in registers, and loads each row that they need once.
#pragma once

constexpr int TAPS = 2 * RADIUS + 1, HALO_SPANS = (RADIUS + SPAN - 1) / SPAN;

// Rows are padded with zeros to PITCH, so a span is aligned, and a row's last one may pass its end.
struct alignas(SPAN * sizeof(real)) Span { real v[SPAN]; };

// `add(sum, value, dy, dx)` adds one tap; dy and dx count from the window's corner and are constants.
template <typename Add>
__device__ __forceinline__ void sweep(const real *__restrict__ in, real *__restrict__ out, Add add) {
  constexpr int spans = (SIDE + SPAN - 1) / SPAN, pitch = PITCH / SPAN;
  const int column = blockIdx.x * ACROSS + threadIdx.x, top = (blockIdx.y * DOWN + threadIdx.y) * ROWS;
  if (column >= spans || top >= SIDE) return;
  const long long corner = (long long)top * pitch + column;
  Span sums[ROWS] = {};
#pragma unroll
  for (int y = -RADIUS; y < ROWS + RADIUS; y++) {
    real line[(2 * HALO_SPANS + 1) * SPAN];
#pragma unroll
    for (int s = -HALO_SPANS; s <= HALO_SPANS; s++) {
      Span span = {};
      if (unsigned(top + y) < SIDE && unsigned(column + s) < spans) span = ((const Span *)in + corner)[y * pitch + s];
#pragma unroll
      for (int x = 0; x < SPAN; x++) line[(HALO_SPANS + s) * SPAN + x] = span.v[x];
    }
#pragma unroll
    for (int dy = 0; dy < TAPS; dy++) {
      const int row = y + RADIUS - dy;
      if (row < 0 || row >= ROWS) continue;
#pragma unroll
      for (int dx = 0; dx < TAPS; dx++)
#pragma unroll
        for (int x = 0; x < SPAN; x++) add(sums[row].v[x], line[HALO_SPANS * SPAN - RADIUS + x + dx], dy, dx);
    }
  }
#pragma unroll
  for (int row = 0; row < ROWS; row++)
    if (SIDE % ROWS == 0 || top + row < SIDE) ((Span *)out + corner)[row * pitch] = sums[row];
}
