#pragma once
#include "host.h"

#define TI_WITH_CPU
#define TI_WITH_CUDA
#include <taichi/taichi.h>

extern TiRuntime runtime;
