// Three passes over chunks. `through[part]` ends up as the sum of all chunks before that one.
#include "../_plain/portable.h"

FUNCTION long long end_of(long long part, long long chunk, long long n) {
  return (part + 1) * chunk < n ? (part + 1) * chunk : n;
}

FUNCTION void sum_chunk(const real *x, real *through, long long part, long long chunk, long long n) {
  real total = 0;
  for (long long i = part * chunk; i < end_of(part, chunk, n); i++) total += x[i];
  through[part + 1] = total;
}

FUNCTION void add_up_chunks(real *through, long long chunks) {
  for (long long part = 0; part < chunks; part++) through[part + 1] += through[part];
}

FUNCTION void scan_chunk(const real *x, const real *through, real *sums, long long part, long long chunk, long long n) {
  real running = through[part];
  for (long long i = part * chunk; i < end_of(part, chunk, n); i++) sums[i] = running += x[i];
}
