// Taichi's parallel loop over a field of SIDE x SIDE. It is flattened, and the side is a constant, so it divides cheaply.
#pragma once
#include "portable.h"

#if SIDE * SIDE < 1 << 31
using Point = unsigned;
#else
using Point = unsigned long long;
#endif

template <typename Body> FUNCTION void for_each_point(Body body) {
  for (Point point = thread_number(); point < Point(SIDE) * SIDE; point += thread_count())
    body(point, point / SIDE, point % SIDE);
}
