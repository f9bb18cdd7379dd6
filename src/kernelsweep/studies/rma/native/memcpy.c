#include <string.h>

#include "cpu.h"

static inline void move(char *target, const char *source, u64 bytes) { memcpy(target, source, bytes); }
