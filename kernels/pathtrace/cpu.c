// A thread keeps a pool of paths, one a lane, and moves all by a segment in three short passes, so that
// the CPU overlaps neighbouring vectors. A lane whose path ends starts its next sample, and then its
// next pixel. The scene's macros come from scene.py.
// search VECTORS: 4 8
#include <kernelsweep/simd.h>

#include "../_lanes/ints.h"

enum { PIXELS = SIDE * SIDE, SURFACES = FIRST_SPHERE + SPHERES, POOL = VECTORS * LANES, TASK = 4096 };
_Static_assert(COUNTERS == SEGMENTS, "a path's last segment must carry `step` into the next sample");

typedef uint32_t words __attribute__((vector_size(4 * LANES)));
typedef int32_t signed_words __attribute__((vector_size(4 * LANES)));
#define EACH(index, count) UNROLLED for (int index = 0; index < (count); index++)
#define INLINE static inline __attribute__((always_inline))

// A property of each surface. On any surface, the outward normal is `curvature * point + normal`.
typedef union { real of[16]; vec part[16 / LANES]; } Table;
typedef struct { Table colour[4], normal[3], curvature, finish; } Surfaces;
typedef struct { vec point[3], direction[3], weight[3], light[3], side, left, top; ints surface; words key, step; } Paths;

INLINE vec pick(ints where, vec yes, vec no) { return (vec)((where & (ints)yes) | (~where & (ints)no)); }
INLINE ints pick_int(ints where, ints yes, ints no) { return (where & yes) | (~where & no); }
INLINE vec magnitude(vec x) { return (vec)((ints)x & (WIDTH == 32 ? INT32_MAX : INT64_MAX)); }
INLINE vec dot(const vec a[3], const vec b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
// The square root, and a small number where x is not positive.
INLINE vec root_of(vec x) { return x = pick(x > (real)1e-30, x, splat(1e-30)), x * rsqrt(x); }

INLINE vec look_up(const Table *table, ints surface) {
#if !defined(__clang__) && LANES >= 8
  return __builtin_shuffle(table->part[0], table->part[16 / LANES - 1], surface);
#else
  vec values;
  EACH(lane, LANES) values[lane] = table->of[surface[lane]];
  return values;
#endif
}

#define MIX(bits) (bits = (bits ^ bits >> 16) * 0x85EBCA6Bu, bits = (bits ^ bits >> 13) * 0xC2B2AE35u, bits ^ bits >> 16)
INLINE vec to_unit(words bits) { return __builtin_convertvector((signed_words)bits, vec) * (real)(1. / 65536) + (real)(.5 / 65536); }

// The cosine and sine of 2 pi (v - 1/2), from Taylor series at half that angle.
INLINE void on_circle(vec v, vec *cosine, vec *sine) {
  enum { TERMS = WIDTH == 32 ? 7 : 11 };
  double inverse_factorial[2 * TERMS] = {1};
  EACH(k, 2 * TERMS - 1) inverse_factorial[k + 1] = inverse_factorial[k] / (k + 1);
  const vec half = (real)M_PI * (v - (real).5), squared = half * half;
  vec c = {0}, s = {0};
  UNROLLED for (int k = TERMS - 1; k >= 0; k--)
    c = (real)inverse_factorial[2 * k] - c * squared, s = (real)inverse_factorial[2 * k + 1] - s * squared;
  s *= half;
  *cosine = 1 - 2 * s * s, *sine = 2 * s * c;
}

// Gives each lane its next ray: from the eye, or onward from the surface that it is on.
INLINE void launch(Paths *p, const Surfaces *surfaces) {
  words bits = p->key + p->step;
  bits = MIX(bits);
  const vec u = to_unit(bits >> 16), v = to_unit(bits & 0xFFFF);
  const vec finish = look_up(&surfaces->finish, p->surface), curvature = look_up(&surfaces->curvature, p->surface);
  vec normal[3];
  EACH(k, 3) normal[k] = p->side * (curvature * p->point[k] + look_up(&surfaces->normal[k], p->surface));

  vec cosine, sine;
  on_circle(v, &cosine, &sine);
  const vec height = 1 - 2 * u, flat = 1 - height * height, ring = flat * rsqrt(flat);
  const vec on_sphere[3] = {ring * cosine, ring * sine, height};

  const real head_on = (GLASS_INDEX - 1) * (GLASS_INDEX - 1) / ((GLASS_INDEX + 1) * (GLASS_INDEX + 1));
  const ints outside = p->side > 0;
  const vec cos_in = -dot(p->direction, normal), inverse_ratio = pick(outside, splat(GLASS_INDEX), splat(1 / GLASS_INDEX));
  // The refracted direction and its cosine are scaled by `inverse_ratio`, which inside is 1 / GLASS_INDEX.
  const vec cos_out = root_of(inverse_ratio * inverse_ratio - 1 + cos_in * cos_in);
  const vec slant = 1 - pick(outside, cos_in, cos_out * (real)GLASS_INDEX), squared = slant * slant;
  const ints passes = (finish == GLASS) & (u >= head_on + (1 - head_on) * slant * (squared * squared));
  const vec bend = cos_in + pick(passes, -cos_out, cos_in);

  const ints fresh = __builtin_convertvector((signed_words)(p->step % COUNTERS), ints) == 0;
  const vec on_frame[3] = {p->left + u * (real)(2. / SIDE), p->top - v * (real)(2. / SIDE), splat(1)};
  vec direction[3];
  EACH(k, 3) {
    const vec onward = pick(finish == DIFFUSE, normal[k] + on_sphere[k], p->direction[k] + bend * normal[k]);
    direction[k] = pick(fresh, k < 2 ? on_frame[k] : splat(-EYE_DISTANCE), onward);
    p->point[k] = pick(fresh, on_frame[k], p->point[k]), p->weight[k] = pick(fresh, splat(1), p->weight[k]);
  }
  p->side = pick(fresh, splat(1), pick(passes, -p->side, p->side));
  const vec inverse_length = rsqrt(dot(direction, direction));
  EACH(k, 3) p->direction[k] = direction[k] * inverse_length;
}

INLINE void move_to_nearest(Paths *p, const real spheres[][4]) {
  vec distance = splat(1e30);
  ints surface = {0};
  EACH(axis, 3) {
    const ints forward = p->direction[axis] > 0;
    const vec to_wall = (1 - pick(forward, p->point[axis], -p->point[axis])) / (magnitude(p->direction[axis]) + (real)1e-20);
    const ints nearer = to_wall < distance;
    distance = pick(nearer, to_wall, distance), surface = pick_int(nearer, 2 * axis - forward, surface);
  }
  EACH(s, SPHERES) {
    const vec offset[3] = {spheres[s][0] - p->point[0], spheres[s][1] - p->point[1], spheres[s][2] - p->point[2]};
    const vec along = dot(offset, p->direction);
    const vec discriminant = along * along + (spheres[s][3] * spheres[s][3] - dot(offset, offset));
    const vec root = along - p->side * root_of(discriminant);
    const ints nearer = (discriminant > 0) & (root > 0) & (root < distance);
    distance = pick(nearer, root, distance), surface = pick_int(nearer, (ints){0} + FIRST_SPHERE + s, surface);
  }
  EACH(k, 3) p->point[k] += distance * p->direction[k];
  const ints central = (magnitude(p->point[0]) < (real)LAMP_REACH) & (magnitude(p->point[2]) < (real)LAMP_REACH);
  p->surface = pick_int((surface == CEILING) & central, (ints){0} + LAMP, surface);
}

INLINE void shade(Paths *p, const Surfaces *surfaces) {
  const vec emission = look_up(&surfaces->colour[3], p->surface);
  EACH(k, 3) p->light[k] += p->weight[k] * emission, p->weight[k] *= look_up(&surfaces->colour[k], p->surface);
  const ints absorbed = look_up(&surfaces->finish, p->surface) == ABSORBER;
  p->step = (p->step | (__builtin_convertvector(absorbed, words) & (COUNTERS - 1))) + 1;
}

INLINE int any(signed_words flags) {
  uint64_t pairs[LANES / 2], all = 0;
  memcpy(pairs, &flags, sizeof flags);
  EACH(k, LANES / 2) all |= pairs[k];
  return all != 0;
}

INLINE void start_pixel(Paths *p, int lane, uint32_t pixel) {
  p->left[lane] = ((int)(pixel % SIDE) - SIDE / 2) * (real)(2. / SIDE);
  p->top[lane] = (SIDE / 2 - (int)(pixel / SIDE)) * (real)(2. / SIDE);
  p->key[lane] = MIX(pixel), p->step[lane] = 0;
  EACH(k, 3) p->light[k][lane] = 0;
}

// Renders TASK pixels. Near the end, lanes with no pixel left trace pixels past it, and store nothing.
static void render(int first, int64_t samples, const real spheres[][4], const Surfaces *surfaces, real *image) {
  const uint32_t last_step = samples * COUNTERS;
  Paths pool[VECTORS] = {0};
  int pixels[VECTORS][LANES], next = first, unfinished = TASK;
  for (int i = 0; i < POOL; i++) start_pixel(&pool[i / LANES], i % LANES, pixels[i / LANES][i % LANES] = next++);
  while (unfinished) {
    for (int g = 0; g < VECTORS; g++) launch(&pool[g], surfaces);
    for (int g = 0; g < VECTORS; g++) move_to_nearest(&pool[g], spheres);
    signed_words finished = {0};
    for (int g = 0; g < VECTORS; g++) shade(&pool[g], surfaces), finished |= pool[g].step == last_step;
    if (!any(finished)) continue;
    unsigned places[POOL], count = 0;
    for (int g = 0; g < VECTORS; g++) EACH(lane, LANES) places[count] = g * LANES + lane, count += pool[g].step[lane] == last_step;
    for (unsigned i = 0; i < count; i++) {
      const int g = places[i] / LANES, lane = places[i] % LANES;
      if (pixels[g][lane] < first + TASK) {
        EACH(k, 3) image[k * PIXELS + pixels[g][lane]] = pool[g].light[k][lane] / samples;
        unfinished--;
      }
      start_pixel(&pool[g], lane, pixels[g][lane] = next++);
    }
  }
}

void run(int64_t samples, const real spheres[][4], const real colours[][4], const int32_t *finishes, real *image) {
  Surfaces surfaces = {0};
  for (int s = 0; s < SURFACES; s++) {
    surfaces.finish.of[s] = finishes[s];
    for (int k = 0; k < 4; k++) surfaces.colour[k].of[s] = colours[s][k];
    if (s < LAMP) surfaces.normal[s / 2].of[s] = s % 2 ? -1 : 1;
    if (s < FIRST_SPHERE) continue;
    const real *ball = spheres[s - FIRST_SPHERE];
    surfaces.curvature.of[s] = 1 / ball[3];
    for (int k = 0; k < 3; k++) surfaces.normal[k].of[s] = -ball[k] / ball[3];
  }
#pragma omp parallel for schedule(dynamic)
  for (int first = 0; first < PIXELS; first += TASK) render(first, samples, spheres, &surfaces, image);
}
