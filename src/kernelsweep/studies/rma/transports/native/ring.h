// The ring, for C and CUDA alike. It includes nothing, because NVRTC has no host headers.
#pragma once

#ifdef __CUDACC__
#define INLINE __device__ __forceinline__
#else
#define INLINE static inline
#endif

typedef unsigned long long u64;

typedef struct Rounds {
    char *target;
    const char *source;
    u64 step_bytes;   // X
    u64 moved_bytes;  // X, or 0 for the operation `none`
    u64 span_bytes;   // L
    u64 cores;        // N
    u64 warmup, loops;
} Rounds;

// Together these give (round * X + core * L) mod (N * L), without a division in the timed loop.
INLINE u64 first_offset(const Rounds *rounds, u64 core) { return core * rounds->span_bytes; }

INLINE u64 next_offset(const Rounds *rounds, u64 offset) {
    offset += rounds->step_bytes;
    return offset == rounds->cores * rounds->span_bytes ? 0 : offset;
}
