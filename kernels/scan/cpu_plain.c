#include "plain.h"

void run(int64_t n, const real *restrict x, real *restrict sums) {
  const int64_t chunk = sqrt((double)n), chunks = (n + chunk - 1) / chunk;
  real through[chunks + 1];
  through[0] = 0;
#pragma omp parallel for
  for (int64_t part = 0; part < chunks; part++) sum_chunk(x, through, part, chunk, n);
  add_up_chunks(through, chunks);
#pragma omp parallel for
  for (int64_t part = 0; part < chunks; part++) scan_chunk(x, through, sums, part, chunk, n);
}
