// Goto's scheme. A slice of a and b, DEPTH deep, is packed into panels; a block of b's panels stays in the
// L2 cache, one panel of a in L1, and ROWS x COLUMNS of c in registers.
// search DEPTH: 384 192
#include <kernelsweep/simd.h>
#include <stdlib.h>

// 24 sums in AVX-512's 32 registers, or 12 in 16.
enum { ROWS = 6, VECTORS = VECTOR_BYTES == 64 ? 4 : 2, COLUMNS = VECTORS * LANES };
enum { BLOCK_COLUMNS = 1024 / sizeof(real) };

static inline int64_t least(int64_t x, int64_t y) { return x < y ? x : y; }

// Kept between calls, as a BLAS does: fresh pages would cost more than a small product.
static real *workspace(size_t count) {
  static real *memory;
  static size_t capacity;
  if (count > capacity) {
    free(memory);
    if (posix_memalign((void **)&memory, 64, count * sizeof(real))) abort();
    capacity = count;
  }
  return memory;
}

// Rows past the edge repeat the last one; their sums are never stored.
static void pack_a(real *restrict panel, const real *restrict a, int64_t n, int rows, int depth) {
  for (int k = 0; k < depth; k++)
    UNROLLED for (int i = 0; i < ROWS; i++) panel[k * ROWS + i] = a[least(i, rows - 1) * n + k];
}

static void pack_b_row(real *restrict panels, const real *restrict row, int64_t n, int depth) {
  int64_t j = 0;
  for (; j + COLUMNS <= n; j += COLUMNS)
    UNROLLED for (int v = 0; v < VECTORS; v++) store(panels + j * depth + v * LANES, load(row + j + v * LANES));
  if (j < n)
    for (int i = 0; i < COLUMNS; i++) panels[j * depth + i] = j + i < n ? row[j + i] : 0;
}

static __attribute__((noinline)) void multiply(const real *a, const real *b, int depth, real *c,
                                               int64_t pitch, int add) {
  vec sums[ROWS][VECTORS];
  UNROLLED for (int i = 0; i < ROWS; i++) UNROLLED for (int v = 0; v < VECTORS; v++) {
    sums[i][v] = splat(0);
    __builtin_prefetch(c + i * pitch + v * LANES, 1);
  }
  for (int k = 0; k < depth; k++, a += ROWS, b += COLUMNS) {
    vec of_b[VECTORS];
    UNROLLED for (int v = 0; v < VECTORS; v++) of_b[v] = load(b + v * LANES);
    UNROLLED for (int i = 0; i < ROWS; i++) UNROLLED for (int v = 0; v < VECTORS; v++) sums[i][v] += a[i] * of_b[v];
  }
  UNROLLED for (int i = 0; i < ROWS; i++) UNROLLED for (int v = 0; v < VECTORS; v++) {
    real *to = c + i * pitch + v * LANES;
    store(to, add ? sums[i][v] + load(to) : sums[i][v]);
  }
}

static void multiply_edge(const real *a, const real *b, int depth, real *c, int64_t pitch, int add,
                          int rows, int columns) {
  real tile[ROWS][COLUMNS];
  multiply(a, b, depth, tile[0], COLUMNS, 0);
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) c[i * pitch + j] = add ? c[i * pitch + j] + tile[i][j] : tile[i][j];
}

void run(int64_t n, const real *a, const real *b, real *c) {
  real *b_panels = workspace((2 * n + COLUMNS + ROWS) * DEPTH);
  real *a_panels = b_panels + (n + COLUMNS) * DEPTH;
#pragma omp parallel
  for (int64_t start = 0; start < n; start += DEPTH) {
    const int depth = least(DEPTH, n - start);
#pragma omp for schedule(static) nowait
    for (int64_t i = 0; i < n; i += ROWS) pack_a(a_panels + i * depth, a + i * n + start, n, least(ROWS, n - i), depth);
#pragma omp for schedule(static)
    for (int k = 0; k < depth; k++) pack_b_row(b_panels + k * COLUMNS, b + (start + k) * n, n, depth);
#pragma omp for schedule(guided, 4) collapse(2)
    for (int64_t left = 0; left < n; left += BLOCK_COLUMNS)
      for (int64_t i = 0; i < n; i += ROWS)
        for (int64_t j = left; j < least(left + BLOCK_COLUMNS, n); j += COLUMNS) {
          const real *of_a = a_panels + i * depth, *of_b = b_panels + j * depth;
          if (i + ROWS <= n && j + COLUMNS <= n) multiply(of_a, of_b, depth, c + i * n + j, n, start > 0);
          else multiply_edge(of_a, of_b, depth, c + i * n + j, n, start > 0, least(ROWS, n - i), least(COLUMNS, n - j));
        }
  }
}
