#include <string.h>

#include "cpu.h"

static inline void move(const Rounds *rounds, u64 offset) {
    memcpy(rounds->target + offset, rounds->source + offset, rounds->moved_bytes);
}
