// `ints`: an integer for each lane of a `vec`, and as wide, for masks and shuffles.
#pragma once
#include <kernelsweep/simd.h>

#if WIDTH == 32
typedef int32_t ints __attribute__((vector_size(VECTOR_BYTES)));
#else
typedef int64_t ints __attribute__((vector_size(VECTOR_BYTES)));
#endif
