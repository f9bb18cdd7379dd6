// One flat loop over segments. A thread whose path ends starts its next sample at once, so that no lane
// waits for the warp's longest path. The scene's macros come from scene.py.
constexpr int PIXELS = SIDE * SIDE, SURFACES = FIRST_SPHERE + SPHERES;

struct Vec { real x, y, z; };
struct alignas(16) Quad { real x, y, z, w; };

__device__ __forceinline__ Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ __forceinline__ Vec operator*(real a, Vec b) { return {a * b.x, a * b.y, a * b.z}; }
__device__ __forceinline__ Vec scaled_add(real a, Vec b, Vec c) {
  return {fma(a, b.x, c.x), fma(a, b.y, c.y), fma(a, b.z, c.z)};
}
__device__ __forceinline__ real dot(Vec a, Vec b) { return fma(a.z, b.z, fma(a.y, b.y, a.x * b.x)); }

__device__ __forceinline__ unsigned mix(unsigned bits) {
  bits = (bits ^ bits >> 16) * 0x85EBCA6Bu;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
  return bits ^ bits >> 16;
}

__device__ __forceinline__ void random_pair(unsigned counter, real &u, real &v) {
  const unsigned bits = mix(counter);
  u = fma(real(bits >> 16), real(1. / 65536), real(.5 / 65536));
  v = fma(real(bits & 0xFFFF), real(1. / 65536), real(.5 / 65536));
}

// A wall's distance as a fraction. A float64 division is slow, so there only the nearest wall gets one.
struct Fraction {
  real gap, speed;
#if WIDTH == 32
  __device__ bool operator<(Fraction other) const { return gap < other.gap; }
#else
  __device__ bool operator<(Fraction other) const { return fabs(gap * other.speed) < fabs(other.gap * speed); }
#endif
};

__device__ __forceinline__ Fraction to_wall(real origin, real direction) {
  const real gap = copysign(real(1), direction) - origin;
  return WIDTH == 32 ? Fraction{gap / direction, 1} : Fraction{gap, direction};
}

// Read as unsigned, a negative number or NaN is beyond any distance: one comparison stands for three.
__device__ __forceinline__ bool nearer(float root, float distance) { return __float_as_uint(root) < __float_as_uint(distance); }
__device__ __forceinline__ bool nearer(double root, double distance) { return root > 0 && root < distance; }

__device__ __forceinline__ Vec diffused(Vec normal, real u, real v) {
  const real height = 1 - 2 * u, ring = sqrt(1 - height * height);
  real sine, cosine;
#if WIDTH == 32
  sincosf(fma(v, 6.2831853072f, -3.1415926536f), &sine, &cosine);
#else
  sincospi(2 * v - 1, &sine, &cosine);
#endif
  return {fma(ring, cosine, normal.x), fma(ring, sine, normal.y), height + normal.z};
}

__device__ __forceinline__ Vec specular(Vec direction, Vec normal, bool glass, real u, real &side) {
  constexpr real head_on = (GLASS_INDEX - 1) * (GLASS_INDEX - 1) / ((GLASS_INDEX + 1) * (GLASS_INDEX + 1));
  const real cos_in = -dot(direction, normal), ratio = side > 0 ? real(1 / GLASS_INDEX) : real(GLASS_INDEX);
  const real cos_out = sqrt(fmax(1 - ratio * ratio * (1 - cos_in * cos_in), real(0)));
  const real slant = 1 - (side > 0 ? cos_in : cos_out), squared = slant * slant;
  const bool passes = glass && u >= head_on + (1 - head_on) * slant * (squared * squared);
  side = passes ? -side : side;
  // The refracted direction is divided by `ratio`; the caller normalises it anyway.
  const real inverse_ratio = real(1 / GLASS_INDEX + GLASS_INDEX) - ratio;
  return scaled_add(cos_in + (passes ? -cos_out * inverse_ratio : cos_in), normal, direction);
}

// With gridDim.y above 1, each row of blocks takes a share of the samples and adds into a zeroed image.
extern "C" __global__ void __launch_bounds__(BLOCK)
    pathtrace(const Quad *__restrict__ spheres, const Quad *__restrict__ colours, const int *__restrict__ finishes,
              real *__restrict__ image, int samples) {
  // On any surface, the outward normal is `normal.w * point + normal.xyz`.
  __shared__ struct { Quad colour, normal; int finish; } surfaces[SURFACES];
  if (const int s = threadIdx.x; s < SURFACES) {
    const real inward = s % 2 ? -1 : 1;
    Quad normal{s / 2 == 0 ? inward : 0, s / 2 == 1 ? inward : 0, s / 2 == 2 ? inward : 0, 0};
    if (s >= FIRST_SPHERE) {
      const Quad ball = spheres[s - FIRST_SPHERE];
      normal = {-ball.x / ball.w, -ball.y / ball.w, -ball.z / ball.w, 1 / ball.w};
    }
    surfaces[s] = {colours[s], normal, finishes[s]};
  }
  __syncthreads();
  Quad balls[SPHERES];
#pragma unroll
  for (int s = 0; s < SPHERES; s++) balls[s] = spheres[s], balls[s].w *= balls[s].w;

  const int pixel = blockIdx.x * BLOCK + threadIdx.x;
  const real left = real(pixel % SIDE - SIDE / 2) * real(2. / SIDE), top = real(SIDE / 2 - pixel / SIDE) * real(2. / SIDE);
  const unsigned key = mix(pixel), last = samples * (blockIdx.y + 1ll) / gridDim.y * COUNTERS;
  unsigned step = 1ll * samples * blockIdx.y / gridDim.y * COUNTERS;
  static_assert(COUNTERS == SEGMENTS, "a path's last segment must carry `step` into the next sample");

  Vec light{}, point{}, direction{}, weight{};
  real side = 1;
  int surface = 0, finish = ABSORBER;
  while (step != last) {
    real u, v;
    random_pair(key + step, u, v);
    if (step % COUNTERS == 0) {
      point = {fma(u, real(2. / SIDE), left), fma(v, real(-2. / SIDE), top), 1};
      direction = {point.x, point.y, real(-EYE_DISTANCE)};
      weight = {1, 1, 1}, side = 1;
    } else {
      const Quad rule = surfaces[surface].normal;
      const Vec normal = scaled_add(rule.w, point, {rule.x, rule.y, rule.z});
      direction = finish == DIFFUSE ? diffused(normal, u, v) : specular(direction, side * normal, finish == GLASS, u, side);
    }
    direction = rsqrt(dot(direction, direction)) * direction;

    Fraction wall = to_wall(point.x, direction.x);
    surface = direction.x > 0;
    if (const Fraction t = to_wall(point.y, direction.y); t < wall) wall = t, surface = 2 + (direction.y > 0);
    if (const Fraction t = to_wall(point.z, direction.z); t < wall) wall = t, surface = 4 + (direction.z > 0);
    // From on a wall it may be -0, and `nearer` would put even a miss before that.
    real distance = fabs(WIDTH == 32 ? wall.gap : wall.gap / wall.speed);
#pragma unroll
    for (int s = 0; s < SPHERES; s++) {
      const Vec offset = Vec{balls[s].x, balls[s].y, balls[s].z} - point;
      const real along = dot(offset, direction);
      const real gap = fma(offset.z, offset.z, fma(offset.y, offset.y, fma(offset.x, offset.x, -balls[s].w)));
      const real discriminant = fma(along, along, -gap);
      // A miss gives NaN, which is never nearer; but in float64 that is sqrt's slow path.
      if (WIDTH == 64 && discriminant <= 0) continue;
      const real root = fma(-side, sqrt(discriminant), along);
      if (nearer(root, distance)) distance = root, surface = FIRST_SPHERE + s;
    }
    point = scaled_add(distance, direction, point);
    if (surface == CEILING && fmax(fabs(point.x), fabs(point.z)) < real(LAMP_REACH)) surface = LAMP;

    const Quad colour = surfaces[surface].colour;
    finish = surfaces[surface].finish;
    light = scaled_add(colour.w, weight, light);
    weight = {weight.x * colour.x, weight.y * colour.y, weight.z * colour.z};
    step = (finish == ABSORBER ? step | (COUNTERS - 1) : step) + 1;
  }

  const real mean[] = {light.x / samples, light.y / samples, light.z / samples};
#pragma unroll
  for (int channel = 0; channel < 3; channel++) {
    if (gridDim.y == 1) image[channel * PIXELS + pixel] = mean[channel];
    else atomicAdd(image + channel * PIXELS + pixel, mean[channel]);
  }
}
