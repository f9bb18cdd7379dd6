#include "plain.h"

extern "C" __global__ void sum_chunks(const real *__restrict__ x, real *__restrict__ through, long long chunks,
                                      long long chunk, long long n) {
  PARALLEL_FOR(part, chunks) sum_chunk(x, through, part, chunk, n);
}

extern "C" __global__ void add_up(real *through, long long chunks) {
  if (thread_number() == 0) add_up_chunks(through, chunks);
}

extern "C" __global__ void scan_chunks(const real *__restrict__ x, const real *__restrict__ through,
                                       real *__restrict__ sums, long long chunks, long long chunk, long long n) {
  PARALLEL_FOR(part, chunks) scan_chunk(x, through, sums, part, chunk, n);
}
