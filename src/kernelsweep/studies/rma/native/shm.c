// Built with SIMD and perhaps BEYOND_CACHE, or with ELEMENT as the type of each load and store.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#if defined(BEYOND_CACHE) && defined(__x86_64__)
#include <immintrin.h>
#endif

#include "cpu.h"

// `volatile` keeps the compiler from widening the accesses or calling memcpy in their place.
#define MOVE_BATCHES(Type, BATCH)                                                       \
    for (; bytes >= BATCH * sizeof(Type); bytes -= BATCH * sizeof(Type)) {              \
        Type held[BATCH];                                                               \
        _Pragma("GCC unroll 8") for (int k = 0; k < BATCH; k++)                         \
            held[k] = ((const volatile Type *)source)[k];                               \
        _Pragma("GCC unroll 8") for (int k = 0; k < BATCH; k++)                         \
            ((volatile Type *)target)[k] = held[k];                                     \
        source += BATCH * sizeof(Type), target += BATCH * sizeof(Type);                 \
    }

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define STREAM _mm512_stream_si512
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#define STREAM _mm256_stream_si256
#else
#define VECTOR_BYTES 16
#define STREAM _mm_stream_si128
#endif
typedef long long Vector __attribute__((vector_size(VECTOR_BYTES)));
typedef long long NarrowVector __attribute__((vector_size(16)));

// A transfer is a power of two long and aligned to its length, so it is aligned for any type that fits.
static inline void move(const Rounds *rounds, u64 offset) {
    char *target = rounds->target + offset;
    const char *source = rounds->source + offset;
    u64 bytes = rounds->moved_bytes;
#ifdef SIMD
#if defined(BEYOND_CACHE) && defined(__x86_64__)
    // Non-temporal stores do not first read the lines that they overwrite.
    for (; bytes >= sizeof(Vector); bytes -= sizeof(Vector)) {
        STREAM((void *)target, *(const Vector *)source);
        source += sizeof(Vector), target += sizeof(Vector);
    }
    _mm_sfence();
#endif
    MOVE_BATCHES(Vector, 4)
    MOVE_BATCHES(NarrowVector, 1)
    MOVE_BATCHES(uint8_t, 1)
#else
    MOVE_BATCHES(ELEMENT, 8)
    MOVE_BATCHES(ELEMENT, 1)
#endif
}

// A descriptor, or minus errno. The name goes at once, so the segment cannot outlive the processes.
int open_nameless_segment(void) {
    char name[64];
    snprintf(name, sizeof name, "/kernelsweep-%d-%lld", (int)getpid(), (long long)now_ns());
    const int descriptor = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (descriptor < 0) return -errno;
    shm_unlink(name);
    return descriptor;
}
