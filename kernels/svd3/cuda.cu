// One-sided Jacobi, in registers and without a branch. A `Row` is a row of a matrix, then a row that
// starts as the identity's and collects the rotations.
using Row = real[6];
struct alignas(MATRICES * sizeof(real)) Entries { real of[MATRICES]; };

// Turns two rows by the angle of the vector (x, y).
__device__ __forceinline__ void rotate(Row &a, Row &b, real x, real y) {
  const real scale = rsqrt(x * x + y * y), cosine = x * scale, sine = y * scale;
#pragma unroll
  for (int k = 0; k < 6; k++) {
    const real first = a[k], second = b[k];
    a[k] = cosine * first + sine * second, b[k] = cosine * second - sine * first;
  }
}

__device__ __forceinline__ real dot(const Row &a, const Row &b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

// Of the two rotations that make the rows orthogonal, this takes the one that leaves `a` the longer.
__device__ __forceinline__ void orthogonalise(Row &a, Row &b) {
  const real excess = dot(a, a) - dot(b, b), overlap = 2 * dot(a, b);
  const real squared = excess * excess + (overlap * overlap + real(TINY * TINY));
  const real sum = fabs(excess) + squared * rsqrt(squared);
  rotate(a, b, excess < 0 ? overlap : sum, excess < 0 ? sum : overlap);
}

__device__ __forceinline__ void eliminate(Row &a, Row &b, int column) {
  rotate(a, b, fabs(a[column]) < real(TINY) ? real(TINY) : a[column], b[column]);
}

// A thread takes MATRICES neighbours, so that it loads and stores vectors. MATRICES must divide n.
extern "C" __global__ void __launch_bounds__(BLOCK)
    svd3(const Entries *__restrict__ matrices, Entries *__restrict__ u, Entries *__restrict__ s,
         Entries *__restrict__ vt, long long n) {
  const long long i = 1ll * blockIdx.x * BLOCK + threadIdx.x, plane = n / MATRICES;
  if (i >= plane) return;
  Row left[MATRICES][3], right[MATRICES][3];
#pragma unroll
  for (int entry = 0; entry < 9; entry++) {
    const Entries loaded = matrices[entry * plane + i];
#pragma unroll
    for (int m = 0; m < MATRICES; m++)
      left[m][entry / 3][entry % 3] = loaded.of[m], left[m][entry / 3][3 + entry % 3] = entry % 4 == 0;
  }
#pragma unroll
  for (int m = 0; m < MATRICES; m++) {
    Row *a = left[m], *b = right[m];
#pragma unroll
    for (int sweep = 0; sweep < SWEEPS; sweep++)
      orthogonalise(a[0], a[1]), orthogonalise(a[0], a[2]), orthogonalise(a[1], a[2]);
    // The rows are now diag(S) Vt. A QR step parts the two, even where a row is zero.
#pragma unroll
    for (int entry = 0; entry < 9; entry++)
      b[entry / 3][entry % 3] = a[entry % 3][entry / 3], b[entry / 3][3 + entry % 3] = entry % 4 == 0;
    eliminate(b[0], b[1], 0), eliminate(b[0], b[2], 0), eliminate(b[1], b[2], 1);
  }
#pragma unroll
  for (int entry = 0; entry < 9; entry++) {
    const int row = entry / 3, column = entry % 3;
    Entries of_u, of_s, of_vt;
#pragma unroll
    for (int m = 0; m < MATRICES; m++) {
      const Row &b = right[m][row];
      of_u.of[m] = left[m][column][3 + row], of_s.of[m] = fabs(b[row]);
      of_vt.of[m] = row == 2 && b[2] < 0 ? -b[3 + column] : b[3 + column];
    }
    u[entry * plane + i] = of_u, vt[entry * plane + i] = of_vt;
    if (row == column) s[row * plane + i] = of_s;
  }
}
