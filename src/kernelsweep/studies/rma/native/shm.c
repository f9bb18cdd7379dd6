// Built with SIMD, or with ELEMENT as the type of each load and store.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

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
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
typedef u64 Vector __attribute__((vector_size(VECTOR_BYTES)));
typedef u64 NarrowVector __attribute__((vector_size(16)));

// A transfer is a power of two long and aligned to its length, so it is aligned for any type that fits.
static inline void move(char *target, const char *source, u64 bytes) {
#ifdef SIMD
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
