// `sweep`: a weighted sum over a window of RADIUS on an n x n grid, with zeros outside.
#pragma once
#include <kernelsweep/simd.h>

#include "../_lanes/team.h"

enum { TAPS = 2 * RADIUS + 1 };

// The includer's sum with one more tap. dy and dx count from the window's corner.
static inline vec add_tap(vec sum, vec values, const real *weights, int dy, int dx);

// STREAM allows stores past the caches, which are quicker on some CPUs and slower on others.
#ifndef STREAM
#define STREAM 1
#endif

// TILE is the rows of a register tile. At 0 a 3 x 3 window has no tile, and a wider one, which needs it, the tallest.
#if TILE == 0 && RADIUS == 1 && STREAM
#include "flat.h"
#elif TILE == 0 && RADIUS == 1
#include "rows.h"
#else
enum { ROWS = TILE ? TILE : 6 };
#include "tiled.h"
#endif
