#include <nvshmem.h>
#include <nvshmemx.h>
#include <string.h>

#include "gpu.cuh"

constexpr int PASSIVE_PE = 1;

// Within one GPU the library's put is plain stores, which the barrier completes. It is spared the slower
// nvshmem_quiet there, just as cuda_ipc is spared its system-wide fence.
#define KERNEL(OPERATION, BITS)                                                                   \
    extern "C" __global__ void __launch_bounds__(1024, 1)                                         \
        OPERATION##BITS(const Rounds rounds, u64 *arrivals, u64 *records, int needs_quiet) {      \
        const auto move = [](char *target, const char *source, u32 bytes) {                       \
            nvshmemx_##OPERATION##BITS##_block(target, source, bytes / (BITS / 8), PASSIVE_PE);   \
        };                                                                                        \
        run_rounds(rounds, arrivals, records, move, [=] {                                         \
            if (needs_quiet) nvshmem_quiet();                                                     \
        });                                                                                       \
    }

KERNEL(put, 8) KERNEL(put, 16) KERNEL(put, 32) KERNEL(put, 64)
KERNEL(get, 8) KERNEL(get, 16) KERNEL(get, 32) KERNEL(get, 64)

extern "C" int make_unique_id(nvshmemx_uniqueid_t *id) {
    *id = NVSHMEMX_UNIQUEID_INITIALIZER;
    return nvshmemx_get_uniqueid(id);
}

// Starts the library and returns the symmetric memory. The library ends the process if it cannot start.
extern "C" void *join(int pe, int device, const nvshmemx_uniqueid_t *id, size_t bytes) {
    cudaSetDevice(device);
    nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
    nvshmemx_set_attr_uniqueid_args(pe, 2, id, &attributes);
    nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes);
    return nvshmem_align(4096, bytes);
}

extern "C" int is_mapped(const void *symmetric) { return nvshmem_ptr(symmetric, PASSIVE_PE) != nullptr; }

// The driver's handle of a kernel, so that it is launched exactly as cuda_ipc's is.
extern "C" cudaFunction_t find_kernel(const char *name) {
    cudaFunction_t kernel = nullptr;
#define FIND(SYMBOL) if (!strcmp(name, #SYMBOL)) cudaGetFuncBySymbol(&kernel, (const void *)SYMBOL);
    FIND(put8) FIND(put16) FIND(put32) FIND(put64) FIND(write_image)
    FIND(get8) FIND(get16) FIND(get32) FIND(get64) FIND(compare_image)
    return kernel;
}
