// Built with SIMD and perhaps BEYOND_CACHE, or with ELEMENT as the type of each load and store.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cpu.h"

#if defined(BEYOND_CACHE) && defined(__x86_64__)
#include <immintrin.h>
#if defined(__AVX512F__)
typedef __m512i Vector;
#define STREAM _mm512_stream_si512
#elif defined(__AVX__)
typedef __m256i Vector;
#define STREAM _mm256_stream_si256
#else
typedef __m128i Vector;
#define STREAM _mm_stream_si128
#endif
#endif

// `volatile` keeps the compiler from widening the accesses or calling memcpy in their place.
#define MOVE_BATCHES(BATCH)                                                        \
    for (; bytes >= BATCH * sizeof(ELEMENT); bytes -= BATCH * sizeof(ELEMENT)) {   \
        ELEMENT held[BATCH];                                                       \
        _Pragma("GCC unroll 8") for (int k = 0; k < BATCH; k++)                    \
            held[k] = ((const volatile ELEMENT *)source)[k];                       \
        _Pragma("GCC unroll 8") for (int k = 0; k < BATCH; k++)                    \
            ((volatile ELEMENT *)target)[k] = held[k];                             \
        source += BATCH * sizeof(ELEMENT), target += BATCH * sizeof(ELEMENT);      \
    }

// A transfer is a power of two long and aligned to its length, so it is aligned for any type that fits.
static inline void move(const Rounds *rounds, u64 offset) {
    char *target = rounds->target + offset;
    const char *source = rounds->source + offset;
    u64 bytes = rounds->moved_bytes;
#ifdef SIMD
#ifdef STREAM
    // Non-temporal stores do not first read the lines that they overwrite. memcpy sees one transfer only,
    // so it cannot know that the ring will leave the cache.
    for (; bytes >= sizeof(Vector); bytes -= sizeof(Vector)) {
        STREAM((Vector *)target, *(const Vector *)source);
        source += sizeof(Vector), target += sizeof(Vector);
    }
    _mm_sfence();
#endif
    memcpy(target, source, bytes);  // the C library picks this processor's best vector copy for the length
#else
    MOVE_BATCHES(8)
    MOVE_BATCHES(1)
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
