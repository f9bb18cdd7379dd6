// One item's work, for C and CUDA. The including file defines `vec`, LANES floats, and UNROLL(factor).

#define EACH_OF_TILE UNROLL(TILE) for (int j = 0; j < TILE; j++)
#if FACTOR
#define EACH_TRIP UNROLL(FACTOR) for (int k = 0; k < TRIPS; k++)
#else
#define EACH_TRIP for (int k = 0; k < TRIPS; k++)
#endif

// Neighbouring items touch neighbouring vectors, and one item's vectors lie STRIDE apart.
#if CHAIN || DOT
#define STRIDE TEAM
#else
#define STRIDE (COLUMNS / LANES)
#endif

const long long group = item / STRIDE, place = item % STRIDE, first = group * TILE * STRIDE + place;
vec sums[TILE];

#if CHAIN
const float a = y[0];
EACH_OF_TILE sums[j] = ((const vec *)x)[first + j * STRIDE];
EACH_TRIP EACH_OF_TILE sums[j] = a * sums[j] + 1.0f;
#else
const vec zero = {0};
EACH_OF_TILE sums[j] = zero;
#if DOT
const long long start = group * TRIPS * TILE * STRIDE + place;
const vec *left = (const vec *)x + start, *right = (const vec *)y + start;
EACH_TRIP EACH_OF_TILE sums[j] = left[(k * TILE + j) * STRIDE] * right[(k * TILE + j) * STRIDE] + sums[j];
#elif GEMM
const float *rows = x + group * TILE * TRIPS;
const vec *column = (const vec *)y + place;
EACH_TRIP EACH_OF_TILE sums[j] = rows[j * TRIPS + k] * column[k * STRIDE] + sums[j];
#else
const vec *column = (const vec *)y + first;
EACH_TRIP EACH_OF_TILE sums[j] = x[k] * column[(k + j) * STRIDE] + sums[j];
#endif
#endif

EACH_OF_TILE ((vec *)out)[first + j * STRIDE] = sums[j];
