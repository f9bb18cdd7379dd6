#include "plain.h"

extern "C" __global__ void sum_chunks(const real *__restrict__ x, real *__restrict__ through, long long chunk,
                                      long long n) {
  if (thread_number() * chunk < n) sum_chunk(x, through, thread_number(), chunk, n);
}

extern "C" __global__ void add_up(real *through, long long chunks) {
  if (thread_number() == 0) add_up_chunks(through, chunks);
}

extern "C" __global__ void scan_chunks(const real *__restrict__ x, const real *__restrict__ through,
                                       real *__restrict__ sums, long long chunk, long long n) {
  if (thread_number() * chunk < n) scan_chunk(x, through, sums, thread_number(), chunk, n);
}
