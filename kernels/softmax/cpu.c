// Each row is read from memory once, while the exponentials of the row before it are computed.
// search SERIAL: 0 1
#include <float.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../_lanes/team.h"

#define STRETCH 4096  // is summed by itself, so that a long row's small terms are not lost

static inline float from_bits(uint32_t bits) { float value; memcpy(&value, &bits, 4); return value; }
static inline uint32_t bits_of(float value) { uint32_t bits; memcpy(&bits, &value, 4); return bits; }

// The 16-bit types are converted with integer operations, which every compiler vectorises.
// `narrow` rounds to nearest even, and takes values from 0 to 1.
#if defined(DTYPE_bfloat16)
typedef uint16_t stored;
static inline float widen(stored bits) { return from_bits((uint32_t)bits << 16); }
static inline stored narrow(float value) { return (bits_of(value) + 0x7FFF + (bits_of(value) >> 16 & 1)) >> 16; }
#elif defined(DTYPE_float16)
typedef uint16_t stored;
static inline float widen(stored bits) { return from_bits((bits & 0x8000u) << 16 | (bits & 0x7FFFu) << 13) * 0x1p112f; }
static inline stored narrow(float value) {
  const uint32_t normal = (bits_of(value) - (112u << 23) + 0xFFF + (bits_of(value) >> 13 & 1)) >> 13;
  const uint32_t subnormal = bits_of(value + 0.5f) - bits_of(0.5f);  // the addition rounds to multiples of 2^-24
  return value < 0x1p-14f ? subnormal : normal;
}
#else
typedef float stored;
static inline float widen(stored value) { return value; }
static inline stored narrow(float value) { return value; }
#endif

static inline float larger(float a, float b) { return a > b ? a : b; }

// exp(x) for x <= 0: a whole power of two, times Taylor's series of 2^rest for a rest within 1/2 of zero.
static inline float exp_of_negative(float x) {
  const float exponent = larger(x * 1.44269504f, -127);
  const int32_t whole = (int32_t)(exponent - 0.5f);
  const float rest = exponent - whole;
  float series = 1.54035304e-4f;
  series = series * rest + 1.33335581e-3f;
  series = series * rest + 9.61812911e-3f;
  series = series * rest + 5.55041087e-2f;
  series = series * rest + 2.40226507e-1f;
  series = series * rest + 6.93147181e-1f;
  return (series * rest + 1) * from_bits((uint32_t)(whole + 127) << 23);
}

static float maximum(const stored *row) {
  float top = -FLT_MAX;
#pragma omp simd reduction(max : top)
  for (int64_t i = 0; i < COLUMNS; i++) top = larger(top, widen(row[i]));
  return top;
}

void run(int64_t size, const stored *x, stored *y) {
  OMP(parallel)
  {
    float *const buffer = WIDTH == 32 ? NULL : malloc(COLUMNS * sizeof(float));
    int64_t row_of_top = -1;
    float top = 0;
    OMP(for schedule(static) nowait)
    for (int64_t row = 0; row < ROWS; row++) {
      const stored *const from = x + row * COLUMNS, *const next = row + 1 < ROWS ? from + COLUMNS : from;
      stored *const to = y + row * COLUMNS;
      float *const powers = WIDTH == 32 ? (float *)to : buffer;
      if (row_of_top != row) top = maximum(from);
      float sum = 0, next_top = -FLT_MAX;
      for (int64_t first = 0; first < COLUMNS; first += STRETCH) {
        const int64_t end = first + STRETCH < COLUMNS ? first + STRETCH : COLUMNS;
        float part = 0;
#pragma omp simd reduction(+ : part) reduction(max : next_top)
        for (int64_t i = first; i < end; i++) {
          part += powers[i] = exp_of_negative(widen(from[i]) - top);
          next_top = larger(next_top, widen(next[i]));
        }
        sum += part;
      }
      const float scale = 1 / sum;
#pragma omp simd
      for (int64_t i = 0; i < COLUMNS; i++) to[i] = narrow(powers[i] * scale);
      top = next_top, row_of_top = row + 1;
    }
    free(buffer);
  }
}
