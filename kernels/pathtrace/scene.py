"""A Cornell box from -1 to 1 on each axis, with a lamp in the ceiling and three spheres on the floor.

The side z = 1 is open. It is the picture's frame, and the eye is EYE_DISTANCE in front of it.
"""

import numpy as np

SIDE = 512
PIXELS = SIDE * SIDE
EYE_DISTANCE = 2.6
LAMP_REACH = 0.45
GLASS_INDEX = 1.5
# A path ends on an absorber, or at its SEGMENTS-th surface.
SEGMENTS = 8
# A sample owns this many counters: one for its place in the pixel, then one a bounce.
COUNTERS = 8

DIFFUSE, MIRROR, GLASS, ABSORBER = range(4)
# Wall 2 * axis is at -1 and wall 2 * axis + 1 at +1. The lamp and the spheres follow.
CEILING, LAMP, FIRST_SPHERE = 3, 6, 7

# Every surface glows a little, so that every segment of every sample shows in its pixel.
GLOW, LAMP_GLOW = 0.02, 7.0
_SURFACES = [  # finish, (red, green and blue albedo, emission)
    (DIFFUSE, (0.75, 0.15, 0.12, GLOW)),
    (DIFFUSE, (0.15, 0.65, 0.18, GLOW)),
    (DIFFUSE, (0.76, 0.74, 0.70, GLOW)),
    (DIFFUSE, (0.78, 0.78, 0.78, GLOW)),
    (DIFFUSE, (0.72, 0.73, 0.75, GLOW)),
    (ABSORBER, (0.0, 0.0, 0.0, GLOW)),
    (ABSORBER, (0.0, 0.0, 0.0, LAMP_GLOW)),
    (MIRROR, (0.92, 0.92, 0.92, GLOW)),
    (GLASS, (0.97, 0.99, 0.98, GLOW)),
    (DIFFUSE, (0.20, 0.35, 0.80, GLOW)),
]
FINISHES = np.array([finish for finish, _ in _SURFACES], np.int32)
COLOURS = np.array([colour for _, colour in _SURFACES])
# Centre and radius. No two overlap.
SPHERES = np.array([(-0.42, -0.58, -0.38, 0.42), (0.48, -0.64, 0.28, 0.36), (-0.36, -0.79, 0.55, 0.21)])

# What C and CUDA see as macros.
DEFINES = {
    "SIDE": SIDE,
    "EYE_DISTANCE": EYE_DISTANCE,
    "LAMP_REACH": LAMP_REACH,
    "GLASS_INDEX": GLASS_INDEX,
    "SEGMENTS": SEGMENTS,
    "COUNTERS": COUNTERS,
    "DIFFUSE": DIFFUSE,
    "GLASS": GLASS,
    "ABSORBER": ABSORBER,
    "CEILING": CEILING,
    "LAMP": LAMP,
    "FIRST_SPHERE": FIRST_SPHERE,
    "SPHERES": len(SPHERES),
}
