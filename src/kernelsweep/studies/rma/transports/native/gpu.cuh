// The timed loop on a GPU, a block for each core. Every transport uses this barrier and this clock.
#pragma once
#include "pattern.h"

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;

INLINE u64 now_ns() {
    u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// The nanosecond timer is too coarse for a round, and cycles have no fixed length. So rounds are counted
// in cycles, and the kernel measures a cycle between two of the timer's steps.
struct Instant {
    u64 cycles, nanoseconds;
};

INLINE Instant next_timer_step() {
    const u64 before = now_ns();
    u64 after;
    do after = now_ns();
    while (after == before);
    return {(u64)clock64(), after};
}

INLINE u32 multiprocessor() {
    u32 index;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(index));
    return index;
}

// The release also waits for the block's stores, so a round ends when its bytes are visible on this GPU.
INLINE void meet(u64 *arrivals, u64 everyone) {
    asm volatile("red.release.gpu.global.add.u64 [%0], 1;" ::"l"(arrivals) : "memory");
    u64 arrived;
    do asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(arrived) : "l"(arrivals) : "memory");
    while (arrived < everyone);
}

// Each block records its run's length in cycles and in nanoseconds, then `loops + 1` stamps in cycles.
// All threads call `move`, which starts and ends with a block barrier, as NVSHMEM's block-level calls do.
// Then thread 0 calls `complete`, to wait for bytes that go to another GPU.
template <class Move, class Complete>
INLINE void run_rounds(const Rounds &rounds, u64 *arrivals, u64 *records, Move move, Complete complete) {
    u64 *record = records + blockIdx.x * (rounds.loops + 3);
    const bool leads = threadIdx.x == 0;
    const u32 home = multiprocessor();
    if (leads) {
        const Instant start = next_timer_step();
        record[0] = start.cycles, record[1] = start.nanoseconds;
    }
    const u32 warmup = rounds.warmup, total = rounds.warmup + rounds.loops;
    u64 offset = first_offset(&rounds, blockIdx.x);
    for (u32 round = 0;; round++) {
        if (leads) {
            complete();
            meet(arrivals, (u64)(round + 1) * gridDim.x);
            if (round >= warmup) record[2 + round - warmup] = clock64();
        }
        if (round == total) break;
        move(rounds.target + offset, rounds.source + offset, (u32)rounds.moved_bytes);
        offset = next_offset(&rounds, offset);
    }
    if (leads) {
        const Instant end = next_timer_step();
        record[0] = end.cycles - record[0], record[1] = end.nanoseconds - record[1];
        if (multiprocessor() != home) record[0] = 0;  // each one has a cycle counter of its own
    }
}

extern "C" __global__ void write_image(Image image) {
    const u64 stride = (u64)gridDim.x * blockDim.x;
    for (u64 word = blockIdx.x * blockDim.x + threadIdx.x; word < image.length / 8; word += stride)
        image.words[word] = image_word(&image, word);
}

extern "C" __global__ void compare_image(Image image, Difference *found) {
    Difference own = {0, ~0ull};
    compare_words(&image, blockIdx.x * blockDim.x + threadIdx.x, (u64)gridDim.x * blockDim.x, &own);
    if (own.wrong_bytes) {
        atomicAdd(&found->wrong_bytes, own.wrong_bytes);
        atomicMin(&found->first_offset, own.first_offset);
    }
}
