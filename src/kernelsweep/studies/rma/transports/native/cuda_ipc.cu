// Built for simt with ELEMENT and THREADS, or for simd with BUFFER_BYTES.
#include "gpu.cuh"

#ifdef ELEMENT

// All loads of a batch are in flight before its first store.
template <int BATCH>
INLINE void move_batch(ELEMENT *target, const ELEMENT *source) {
    ELEMENT held[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) held[k] = __ldcg(source + k * THREADS);
#pragma unroll
    for (int k = 0; k < BATCH; k++) __stcg(target + k * THREADS, held[k]);
}

// A transfer that is one batch for each thread that takes part, with no loop and no remainder.
template <int BATCH>
struct OneBatch {
    INLINE void operator()(char *target, const char *source, u32 bytes) const {
        __syncthreads();
        if (BATCH > 1 || threadIdx.x < bytes / sizeof(ELEMENT))
            move_batch<BATCH>((ELEMENT *)target + threadIdx.x, (const ELEMENT *)source + threadIdx.x);
        __syncthreads();
    }
};

struct AnyLength {
    static constexpr int BATCH = 8;

    INLINE void operator()(char *target, const char *source, u32 bytes) const {
        const u32 count = bytes / sizeof(ELEMENT);
        u32 index = threadIdx.x;
        __syncthreads();
#pragma unroll 1
        for (; index + (BATCH - 1) * THREADS < count; index += BATCH * THREADS)
            move_batch<BATCH>((ELEMENT *)target + index, (const ELEMENT *)source + index);
        for (; index < count; index += THREADS)
            move_batch<1>((ELEMENT *)target + index, (const ELEMENT *)source + index);
        __syncthreads();
    }
};

// A short round is a few instructions in each warp, so the choice is made once, outside the rounds.
template <class Run>
INLINE void with_mover(u64 bytes, Run run) {
    const u64 count = bytes / sizeof(ELEMENT);
    if (count <= THREADS) run(OneBatch<1>());
    else if (count == 2 * THREADS) run(OneBatch<2>());
    else if (count == 4 * THREADS) run(OneBatch<4>());
    else run(AnyLength());
}

#else

#define THREADS 1
constexpr u32 STAGES = 4, STAGE_BYTES = (u32)(BUFFER_BYTES / STAGES);

extern __shared__ __align__(128) char buffer[];
__shared__ u64 stage_filled[STAGES];

// One thread drives the copy engine. While one stage of the buffer drains, the others fill.
struct Staged {
    u32 phases = 0;  // a bit for each stage: the phase of its mbarrier that ends next

    INLINE Staged() {
        for (u32 stage = 0; stage < STAGES; stage++)
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(filled(stage)));
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }

    static INLINE u32 filled(u32 stage) { return __cvta_generic_to_shared(stage_filled + stage); }
    static INLINE u32 staged(u32 stage) { return __cvta_generic_to_shared(buffer + stage * STAGE_BYTES); }

    static INLINE void load(u32 stage, const char *source, u32 bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(filled(stage)), "r"(bytes)
                     : "memory");
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     ::"r"(staged(stage)), "l"(source), "r"(bytes), "r"(filled(stage)) : "memory");
    }

    INLINE void store(u32 stage, char *target, u32 bytes) {
        for (u32 ready = 0; !ready;)
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                         : "=r"(ready) : "r"(filled(stage)), "r"(phases >> stage & 1) : "memory");
        phases ^= 1u << stage;
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                     ::"l"(target), "r"(staged(stage)), "r"(bytes) : "memory");
        asm volatile("cp.async.bulk.commit_group;" ::: "memory");
    }

    INLINE void pipeline(char *target, const char *source, u32 bytes) {
        u32 loaded = 0;
        for (u32 stage = 0; stage < STAGES && loaded < bytes; stage++, loaded += STAGE_BYTES)
            load(stage, source + loaded, min(STAGE_BYTES, bytes - loaded));
        for (u32 piece = 0, stored = 0; stored < bytes; piece++, stored += STAGE_BYTES) {
            store(piece % STAGES, target + stored, min(STAGE_BYTES, bytes - stored));
            if (piece > 0 && loaded < bytes) {
                asm volatile("cp.async.bulk.wait_group.read 1;" ::: "memory");  // the stage before is free
                load((piece - 1) % STAGES, source + loaded, min(STAGE_BYTES, bytes - loaded));
                loaded += STAGE_BYTES;
            }
        }
    }

    INLINE void operator()(char *target, const char *source, u32 bytes) {
        if (bytes > BUFFER_BYTES) {
            pipeline(target, source, bytes);
        } else if (bytes) {  // each piece has a fixed cost, so what fits the buffer goes in one
            load(0, source, bytes);
            store(0, target, bytes);
        }
        asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
    }
};

template <class Run>
INLINE void with_mover(u64, Run run) { run(Staged()); }

#endif

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    transfer(const Rounds rounds, u64 *arrivals, u64 *records, int two_gpus) {
    const auto complete = [=] {
        if (two_gpus) __threadfence_system();
    };
    with_mover(rounds.moved_bytes, [&](auto move) { run_rounds(rounds, arrivals, records, move, complete); });
}
