// One-sided Jacobi on one matrix. Each row carries a row of the identity, which collects the rotations.
#include "../_plain/portable.h"

// Turns two rows by the angle of the vector (x, y).
FUNCTION void turn(real *a, real *b, real x, real y) {
  const real scale = rsqrt(x * x + y * y), cosine = x * scale, sine = y * scale;
  UNROLLED for (int k = 0; k < 6; k++) {
    const real of_a = a[k], of_b = b[k];
    a[k] = cosine * of_a + sine * of_b;
    b[k] = cosine * of_b - sine * of_a;
  }
}

FUNCTION real dot(const real *a, const real *b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

// Leaves `a` the longer row.
FUNCTION void orthogonalise(real *a, real *b) {
  const real excess = dot(a, a) - dot(b, b), overlap = 2 * dot(a, b);
  const real squared = excess * excess + (overlap * overlap + (real)(TINY * TINY));
  const real total = fabs(excess) + squared * rsqrt(squared);
  turn(a, b, excess < 0 ? overlap : total, excess < 0 ? total : overlap);
}

FUNCTION void eliminate(real *a, real *b, int column) {
  turn(a, b, fabs(a[column]) < (real)TINY ? (real)TINY : a[column], b[column]);
}

// The arrays start at this matrix, and their planes lie n apart.
FUNCTION void decompose(const real *matrix, real *u, real *s, real *vt, long long n) {
  real left[3][6], right[3][6];
  UNROLLED for (int row = 0; row < 3; row++) UNROLLED for (int column = 0; column < 3; column++) {
    left[row][column] = matrix[(3 * row + column) * n];
    left[row][3 + column] = right[row][3 + column] = row == column;
  }
  UNROLLED for (int sweep = 0; sweep < SWEEPS; sweep++) {
    orthogonalise(left[0], left[1]);
    orthogonalise(left[0], left[2]);
    orthogonalise(left[1], left[2]);
  }
  // The rows are now diag(S) Vt. A QR step parts the two, even where a row is zero.
  UNROLLED for (int row = 0; row < 3; row++) UNROLLED for (int column = 0; column < 3; column++)
    right[row][column] = left[column][row];
  eliminate(right[0], right[1], 0);
  eliminate(right[0], right[2], 0);
  eliminate(right[1], right[2], 1);
  UNROLLED for (int row = 0; row < 3; row++) {
    const real sign = row == 2 && right[2][2] < 0 ? -1 : 1;
    s[row * n] = fabs(right[row][row]);
    UNROLLED for (int column = 0; column < 3; column++) {
      u[(3 * row + column) * n] = left[column][3 + row];
      vt[(3 * row + column) * n] = sign * right[row][3 + column];
    }
  }
}
