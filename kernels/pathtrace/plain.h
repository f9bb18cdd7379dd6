// One pixel: a loop over its samples, and within that over a path's segments.
#include "../_plain/portable.h"

#define EACH_AXIS UNROLLED for (int axis = 0; axis < 3; axis++)

FUNCTION real dot(const real *a, const real *b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

FUNCTION unsigned mix(unsigned bits) {
  bits = (bits ^ bits >> 16) * 0x85EBCA6Bu;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
  return bits ^ bits >> 16;
}

FUNCTION void random_pair(unsigned counter, real *pair) {
  const unsigned bits = mix(counter);
  pair[0] = ((bits >> 16) + (real)0.5) * (real)(1.0 / 65536);
  pair[1] = ((bits & 0xFFFF) + (real)0.5) * (real)(1.0 / 65536);
}

// Moves `point` to the next surface, and returns that. `side` is -1 within glass.
FUNCTION int move_to_nearest(const real *spheres, real *point, const real *direction, real side) {
  real distance = 0;
  int surface = 0;
  EACH_AXIS {
    const int forward = direction[axis] >= 0;
    const real to_wall = ((forward ? 1 : -1) - point[axis]) / direction[axis];
    if (axis == 0 || to_wall < distance) distance = to_wall, surface = 2 * axis + forward;
  }
  UNROLLED for (int s = 0; s < SPHERES; s++) {
    const real *ball = spheres + 4 * s, offset[] = {ball[0] - point[0], ball[1] - point[1], ball[2] - point[2]};
    const real along = dot(offset, direction);
    const real discriminant = along * along + (ball[3] * ball[3] - dot(offset, offset));
    if (discriminant > 0) {
      const real root = along - side * sqrt(discriminant);
      if (root > 0 && root < distance) distance = root, surface = FIRST_SPHERE + s;
    }
  }
  EACH_AXIS point[axis] += distance * direction[axis];
  return surface == CEILING && fmax(fabs(point[0]), fabs(point[2])) < (real)LAMP_REACH ? LAMP : surface;
}

FUNCTION void diffuse(real *direction, const real *normal, const real *random) {
  const real angle = (real)6.283185307179586 * (random[1] - (real)0.5);
  const real height = 1 - 2 * random[0], ring = sqrt(1 - height * height);
  direction[0] = normal[0] + ring * cos(angle);
  direction[1] = normal[1] + ring * sin(angle);
  direction[2] = normal[2] + height;
}

// Reflects or refracts `direction`, and returns the next side.
FUNCTION real bounce(real *direction, const real *normal, int is_glass, real random, real side) {
  const real index = GLASS_INDEX, head_on = (index - 1) * (index - 1) / ((index + 1) * (index + 1));
  const real cos_in = -dot(direction, normal), ratio = side > 0 ? 1 / index : index;
  const real cos_out = sqrt(fmax(1 - ratio * ratio * (1 - cos_in * cos_in), (real)0));
  const real slant = 1 - (side > 0 ? cos_in : cos_out);
  const int passes = is_glass && random >= head_on + (1 - head_on) * (slant * slant * slant * slant * slant);
  const real bend = passes ? -cos_out * (side > 0 ? index : 1 / index) : cos_in;
  EACH_AXIS direction[axis] += (cos_in + bend) * normal[axis];
  return passes ? -side : side;
}

FUNCTION void render(const real *spheres, const real *colours, const int *finishes, real *image, int pixel,
                     int samples) {
  const real column = pixel % SIDE - SIDE / 2, row = SIDE / 2 - pixel / SIDE, pitch = 2.0 / SIDE;
  real light[] = {0, 0, 0}, random[2];
  for (int sample = 0; sample < samples; sample++) {
    const unsigned counter = mix(pixel) + sample * COUNTERS;
    random_pair(counter, random);
    real point[] = {(column + random[0]) * pitch, (row - random[1]) * pitch, 1};
    real direction[] = {point[0], point[1], (real)-EYE_DISTANCE}, weight[] = {1, 1, 1}, side = 1;
    for (int segment = 0; segment < SEGMENTS; segment++) {
      const real scale = rsqrt(dot(direction, direction));
      EACH_AXIS direction[axis] *= scale;
      const int surface = move_to_nearest(spheres, point, direction, side);
      EACH_AXIS light[axis] += weight[axis] * colours[4 * surface + 3];
      if (finishes[surface] == ABSORBER) break;
      real normal[3];
      EACH_AXIS {
        weight[axis] *= colours[4 * surface + axis];
        if (surface >= FIRST_SPHERE) {
          const real *ball = spheres + 4 * (surface - FIRST_SPHERE);
          normal[axis] = side * (point[axis] - ball[axis]) / ball[3];
        } else {
          normal[axis] = surface / 2 == axis ? 1 - 2 * (surface % 2) : 0;
        }
      }
      random_pair(counter + segment + 1, random);
      if (finishes[surface] == DIFFUSE) diffuse(direction, normal, random);
      else side = bounce(direction, normal, finishes[surface] == GLASS, random[0], side);
    }
  }
  EACH_AXIS image[axis * SIDE * SIDE + pixel] = light[axis] / samples;
}
