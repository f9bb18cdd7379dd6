#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
// Not mad() or fma(): some PoCL builds do not inline them, and abort on their 16-wide forms.
#pragma OPENCL FP_CONTRACT ON

// Each work-item takes CHAINS vectors through `steps` multiply-adds. The compiler knows neither
// `factor` nor `steps`.
__kernel void KERNEL(__global const VECTOR *restrict in, __global VECTOR *restrict out, int factor, int steps) {
  const size_t item = get_global_id(0), items = get_global_size(0);
  const VECTOR a = (VECTOR)((SCALAR)factor);
  VECTOR v[CHAINS];
#pragma unroll
  for (int k = 0; k < CHAINS; k++) v[k] = in[k * items + item];
#pragma unroll UNROLL
  for (int step = 0; step < steps; step++) {
#pragma unroll
    for (int k = 0; k < CHAINS; k++) {
      // With a constant addend, a compiler could merge several integer steps into one.
      const VECTOR addend = COUPLED ? v[(k + CHAINS / 2) % CHAINS] : a;
#if USE_MAD24 && LANES == 16
      // In halves, because PoCL 3.0 returns wrong values from mad24(int16) on some AVX-512 processors.
      v[k] = (VECTOR)(mad24(v[k].lo, a.lo, addend.lo), mad24(v[k].hi, a.hi, addend.hi));
#elif USE_MAD24
      v[k] = mad24(v[k], a, addend);
#else
      v[k] = v[k] * a + addend;
#endif
    }
  }
#pragma unroll
  for (int k = 0; k < CHAINS; k++) out[k * items + item] = v[k];
}
