#include "gpu.cuh"

extern "C" __global__ void hold_stream(u64 nanoseconds) {
    for (const u64 end = now_ns() + nanoseconds; now_ns() < end;) {
    }
}
