// Kernels of a cubin, on the default stream.
#include "cuda_driver.h"

enum { MAX_DYNAMIC_SHARED_BYTES = 8, DEFAULT_SHARED_BYTES = 48 << 10 };

void launcher_start(unsigned device_index) {}
void launcher_check(void) {}

void *launcher_load(const char *path) {
  void *module;
  CUDA(cuModuleLoad, (void **, const char *), &module, path);
  return module;
}

void launcher_prepare(Launch *launch, void *module, const char *kernel) {
  void **pointers = launch->packed = zeroed(launch->count * sizeof *pointers);
  uint64_t *addresses = zeroed(launch->count * sizeof *addresses);
  CUDA(cuModuleGetFunction, (void **, void *, const char *), &launch->kernel, module, kernel);
  if (launch->shared_bytes > DEFAULT_SHARED_BYTES)
    CUDA(cuFuncSetAttribute, (void *, int, int), launch->kernel, MAX_DYNAMIC_SHARED_BYTES,
         launch->shared_bytes);
  for (size_t at = 0; at < launch->count; at++) {
    const Argument *argument = launch->arguments + at;
    addresses[at] = argument->place.memory + argument->place.offset;
    pointers[at] = argument->is_array ? (void *)(addresses + at) : argument->value;
  }
}

void launcher_launch(Launch *launch) {
  const unsigned *grid = launch->grid, *block = launch->block;
  CUDA(cuLaunchKernel,
       (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,
        void **),
       launch->kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2], launch->shared_bytes, NULL,
       launch->packed, NULL);
}
