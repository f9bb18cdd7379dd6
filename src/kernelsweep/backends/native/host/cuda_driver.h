// CUDA's driver is found when the program runs, so building needs no toolkit.
#pragma once
#include "host.h"

void *cuda_function(const char *name);
void cuda_check(int status, const char *name);

// `parameters` are the function's types, in parentheses.
#define CUDA(name, parameters, ...)                 \
  do {                                              \
    static int(*function) parameters;               \
    if (!function) function = cuda_function(#name); \
    cuda_check(function(__VA_ARGS__), #name);       \
  } while (0)
