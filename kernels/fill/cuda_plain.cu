#include "../_plain/portable.h"

extern "C" __global__ void fill(real *out, real value, long long n) {
  const long long i = thread_number();
  if (i < n) out[i] = value;
}
