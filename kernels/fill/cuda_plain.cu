#include "../_plain/portable.h"

extern "C" __global__ void fill(real *out, real value, long long n) {
  PARALLEL_FOR(i, n) out[i] = value;
}
