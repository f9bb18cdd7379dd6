// One-sided Jacobi as in cuda.cu, a matrix in each lane. A thread works on GROUPS vectors at once, because
// each rotation is one long chain of dependent steps.
// search GROUPS: 2 4
#include <kernelsweep/simd.h>

enum { BATCH = GROUPS * LANES };
typedef vec Row[6];
typedef __typeof__((vec){0} < 0) mask;
#define EACH(index, count) UNROLLED for (int index = 0; index < (count); index++)
#define INLINE static inline __attribute__((always_inline))

INLINE vec pick(mask where, vec yes, vec no) { return (vec)((where & (mask)yes) | (~where & (mask)no)); }
INLINE vec magnitude(vec x) { return (vec)((mask)x & (WIDTH == 32 ? INT32_MAX : INT64_MAX)); }
INLINE vec dot(const Row a, const Row b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

// Turns two rows by the angle of the vector (x, y).
INLINE void rotate(Row a, Row b, vec x, vec y) {
  const vec scale = rsqrt(x * x + y * y), cosine = opaque(x * scale), sine = opaque(y * scale);
  EACH(k, 6) {
    const vec first = a[k], second = b[k];
    a[k] = cosine * first + sine * second, b[k] = cosine * second - sine * first;
  }
}

// Of the two rotations that make the rows orthogonal, this takes the one that leaves `a` the longer.
INLINE void orthogonalise(Row a, Row b) {
  const vec excess = dot(a, a) - dot(b, b), overlap = 2 * dot(a, b);
  const vec squared = excess * excess + (overlap * overlap + (real)(TINY * TINY));
  const vec sum = magnitude(excess) + squared * rsqrt(squared);
  rotate(a, b, pick(excess < 0, overlap, sum), pick(excess < 0, sum, overlap));
}

INLINE void eliminate(Row a, Row b, int column) {
  rotate(a, b, pick(magnitude(a[column]) < (real)TINY, splat(TINY), a[column]), b[column]);
}

INLINE void put(real *to, vec value, int aligned) { aligned ? stream(to, value) : store(to, value); }

// Decomposes BATCH matrices whose planes lie `plane` apart.
static void decompose(int64_t plane, int aligned, const real *matrices, real *u, real *s, real *vt) {
  Row a[GROUPS][3], b[GROUPS][3];
  EACH(g, GROUPS) EACH(row, 3) EACH(column, 3) {
    a[g][row][column] = load(matrices + (3 * row + column) * plane + g * LANES);
    a[g][row][3 + column] = b[g][row][3 + column] = splat(row == column);
  }
#pragma GCC unroll 1
  for (int sweep = 0; sweep < SWEEPS; sweep++) {
    EACH(g, GROUPS) orthogonalise(a[g][0], a[g][1]);
    EACH(g, GROUPS) orthogonalise(a[g][0], a[g][2]);
    EACH(g, GROUPS) orthogonalise(a[g][1], a[g][2]);
  }
  // The rows are now diag(S) Vt. A QR step parts the two, even where a row is zero.
  EACH(g, GROUPS) EACH(row, 3) EACH(column, 3) {
    b[g][row][column] = a[g][column][row];
    put(u + (3 * row + column) * plane + g * LANES, a[g][column][3 + row], aligned);
  }
  EACH(g, GROUPS) eliminate(b[g][0], b[g][1], 0);
  EACH(g, GROUPS) eliminate(b[g][0], b[g][2], 0);
  EACH(g, GROUPS) eliminate(b[g][1], b[g][2], 1);
  EACH(row, 3) EACH(g, GROUPS) put(s + row * plane + g * LANES, magnitude(b[g][row][row]), aligned);
  EACH(row, 3) EACH(column, 3) EACH(g, GROUPS) {
    const vec entry = b[g][row][3 + column];
    put(vt + (3 * row + column) * plane + g * LANES, row < 2 ? entry : pick(b[g][2][2] < 0, -entry, entry), aligned);
  }
}

static void copy_planes(real *to, int64_t to_plane, const real *from, int64_t from_plane, int planes, int count) {
  for (int p = 0; p < planes; p++) memcpy(to + p * to_plane, from + p * from_plane, count * sizeof(real));
}

void run(int64_t n, const real *matrices, real *u, real *s, real *vt) {
  const int64_t whole = n - n % BATCH;
#pragma omp parallel
  {
#pragma omp for schedule(static) nowait
    for (int64_t i = 0; i < whole; i += BATCH) decompose(n, n % LANES == 0, matrices + i, u + i, s + i, vt + i);
    stream_fence();
  }
  if (whole < n) {
    real padded[9 * BATCH] = {0}, last_u[9 * BATCH], last_s[3 * BATCH], last_vt[9 * BATCH];
    copy_planes(padded, BATCH, matrices + whole, n, 9, n - whole);
    decompose(BATCH, 0, padded, last_u, last_s, last_vt);
    copy_planes(u + whole, n, last_u, BATCH, 9, n - whole);
    copy_planes(s + whole, n, last_s, BATCH, 3, n - whole);
    copy_planes(vt + whole, n, last_vt, BATCH, 9, n - whole);
  }
}
