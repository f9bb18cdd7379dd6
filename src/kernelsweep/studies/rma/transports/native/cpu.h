// The timed loop on a CPU, a pinned thread for each core. The including file defines `move`.
#pragma once
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

#include "pattern.h"

static inline void move(const Rounds *rounds, u64 offset);

typedef struct Core {
    Rounds rounds;
    u64 index;
    _Atomic u64 *arrivals;
    int64_t *stamps;
} Core;

static inline int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

// The atomic addition also waits for this core's stores, so a round ends when its bytes have landed.
static inline void meet(_Atomic u64 *arrivals, u64 everyone) {
    if (atomic_fetch_add(arrivals, 1) + 1 == everyone) return;
    while (atomic_load_explicit(arrivals, memory_order_acquire) < everyone) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
}

static void *run_core(void *argument) {
    const Core core = *(Core *)argument;
    const Rounds *rounds = &core.rounds;
    for (u64 stamp = 0; stamp <= rounds->loops; stamp++) core.stamps[stamp] = 0;  // page faults come now
    u64 offset = first_offset(rounds, core.index);
    for (u64 round = 0;; round++) {
        meet(core.arrivals, (round + 1) * rounds->cores);
        const int64_t now = now_ns();
        if (round >= rounds->warmup) core.stamps[round - rounds->warmup] = now;
        if (round == rounds->warmup + rounds->loops) return NULL;
        move(rounds, offset);
        offset = next_offset(rounds, offset);
    }
}

// Fills `loops + 1` stamps for each core. Returns 0 or an errno; after an error the process must end.
int run_rounds(const Rounds *rounds, const int *cpus, int64_t *stamps) {
    static struct {
        _Alignas(128) _Atomic u64 arrivals;
    } own_cache_line;
    own_cache_line.arrivals = 0;
    Core cores[rounds->cores];
    pthread_t threads[rounds->cores];
    for (u64 index = 0; index < rounds->cores; index++) {
        cpu_set_t cpu;
        CPU_ZERO(&cpu);
        CPU_SET(cpus[index], &cpu);
        cores[index] = (Core){*rounds, index, &own_cache_line.arrivals, stamps + index * (rounds->loops + 1)};
        // The caller is the last core, so that a single core needs no thread support from a library.
        if (index + 1 == rounds->cores) {
            const int error = pthread_setaffinity_np(pthread_self(), sizeof cpu, &cpu);
            if (error) return error;
            run_core(&cores[index]);
        } else {
            pthread_attr_t pinned;
            pthread_attr_init(&pinned);
            pthread_attr_setaffinity_np(&pinned, sizeof cpu, &cpu);
            const int error = pthread_create(&threads[index], &pinned, run_core, &cores[index]);
            pthread_attr_destroy(&pinned);
            if (error) return error;
        }
    }
    for (u64 index = 0; index + 1 < rounds->cores; index++) pthread_join(threads[index], NULL);
    return 0;
}

void write_image(const Image *image) {
    const Image own = *image;
    for (u64 word = 0; word < own.length / 8; word++) own.words[word] = image_word(&own, word);
}

void compare_image(const Image *image, Difference *found) {
    const Image own = *image;
    compare_words(&own, 0, 1, found);
}
