// The tracer of tracer.py, a pixel an item, with the same bounds on what rounding may do to a path.
// The macros are scene.py's, with SAMPLES and ROUNDING.
typedef struct { double x, y, z; } Vector;
// `shift` and `turn` bound the errors of a kernel's origin, across the ray, and of its direction.
typedef struct { Vector origin, direction, normal; double side, shift, turn; int surface, doubtful; } Ray;

FUNCTION Vector vector(double x, double y, double z) { Vector v = {x, y, z}; return v; }
FUNCTION Vector times(double a, Vector v) { return vector(a * v.x, a * v.y, a * v.z); }
FUNCTION Vector plus(Vector v, double a, Vector w) { return vector(v.x + a * w.x, v.y + a * w.y, v.z + a * w.z); }
FUNCTION double inner(Vector v, Vector w) { return v.x * w.x + v.y * w.y + v.z * w.z; }
FUNCTION double larger(double a, double b) { return a > b ? a : b; }
// How far the square root of x may move when x moves by `error`.
FUNCTION double root_error(double x, double error) { return error / (sqrt(larger(x, error)) + sqrt(larger(x - error, 0))); }

FUNCTION unsigned hash(unsigned bits) {
  bits = (bits ^ bits >> 16) * 0x85EBCA6Bu;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
  return bits ^ bits >> 16;
}
FUNCTION double first_random(unsigned counter) { return ((hash(counter) >> 16) + 0.5) / 65536; }
FUNCTION double second_random(unsigned counter) { return ((hash(counter) & 0xFFFF) + 0.5) / 65536; }

// Moves the ray to its next surface. Returns the bound on the error of the normal there.
FUNCTION double advance(Ray *ray, const double *spheres) {
  const double origin[] = {ray->origin.x, ray->origin.y, ray->origin.z};
  const double direction[] = {ray->direction.x, ray->direction.y, ray->direction.z};
  double distance[3 + SPHERES], error[3 + SPHERES];
  for (int axis = 0; axis < 3; axis++) {
    const double slowness = 1 / (fabs(direction[axis]) + 1e-20);
    distance[axis] = (1 - (direction[axis] > 0 ? origin[axis] : -origin[axis])) * slowness;
    // No ray goes farther than 4 in the box.
    error[axis] = (ray->shift + (distance[axis] < 4 ? distance[axis] : 4) * ray->turn + ROUNDING) * slowness;
  }
  for (int s = 0; s < SPHERES; s++) {
    const double *sphere = spheres + 4 * s, radius = sphere[3];
    const Vector offset = plus(vector(sphere[0], sphere[1], sphere[2]), -1, ray->origin);
    const double along = inner(offset, ray->direction), squared = inner(offset, offset);
    const double discriminant = along * along - squared + radius * radius;
    const double aside = ray->shift + (ray->side > 0 ? 1 : 2) * fabs(along) * ray->turn + ROUNDING * (squared / radius + radius) / 2;
    const double blur = (2 * radius + aside) * aside;
    distance[3 + s] = 1e30, error[3 + s] = 0;
    if (along <= 0 || discriminant < -blur) continue;
    ray->doubtful |= discriminant < blur;
    if (discriminant <= 0) continue;
    const double root = along - ray->side * sqrt(discriminant), slack = root_error(discriminant, blur);
    ray->doubtful |= fabs(root) < slack;
    if (root > 0) distance[3 + s] = root, error[3 + s] = slack;
  }
  int nearest = 0;
  for (int k = 1; k < 3 + SPHERES; k++) nearest = distance[k] < distance[nearest] ? k : nearest;
  for (int k = 0; k < 3 + SPHERES; k++)
    ray->doubtful |= k != nearest && distance[k] - error[k] < distance[nearest] + error[nearest];
  ray->origin = plus(ray->origin, distance[nearest], ray->direction), ray->shift = error[nearest];
  if (nearest >= 3) {
    const double *sphere = spheres + 4 * (nearest - 3);
    ray->surface = FIRST_SPHERE + nearest - 3;
    ray->normal = times(ray->side / sphere[3], plus(ray->origin, -1, vector(sphere[0], sphere[1], sphere[2])));
    return ray->shift / sphere[3];
  }
  ray->surface = 2 * nearest + (direction[nearest] > 0);
  ray->normal = times(direction[nearest] > 0 ? -1 : 1, vector(nearest == 0, nearest == 1, nearest == 2));
  if (ray->surface == CEILING) {
    const double outside = larger(fabs(ray->origin.x), fabs(ray->origin.z)) - LAMP_REACH;
    ray->doubtful |= fabs(outside) < ray->shift;
    if (outside < 0) ray->surface = LAMP;
  }
  return 0;
}

FUNCTION void bounce(Ray *ray, int finish, double tilt, unsigned counter) {
  const double u = first_random(counter);
  Vector next;
  double error;
  if (finish == DIFFUSE) {
    const double height = 1 - 2 * u, ring = sqrt(1 - height * height);
    const double angle = 6.283185307179586 * (second_random(counter) - 0.5);
    next = plus(ray->normal, 1, vector(ring * cos(angle), ring * sin(angle), height));
    error = tilt + ROUNDING * (1 + 1 / (16 * ring));
  } else {
    const double cos_in = -inner(ray->direction, ray->normal), in_error = ray->turn + tilt + ROUNDING;
    next = plus(ray->direction, 2 * cos_in, ray->normal), error = in_error + tilt;
    double widening = cos_in;
    if (finish == GLASS) {
      const double ratio = ray->side > 0 ? 1 / GLASS_INDEX : GLASS_INDEX;
      const double cos_out = sqrt(larger(1 - ratio * ratio * (1 - cos_in * cos_in), 1e-40)), gain = ratio * cos_in / cos_out;
      const double head_on = (GLASS_INDEX - 1) * (GLASS_INDEX - 1) / ((GLASS_INDEX + 1) * (GLASS_INDEX + 1));
      const double slant = 1 - (ray->side > 0 ? cos_in : cos_out), fourth = slant * slant * slant * slant;
      const double reflectance = head_on + (1 - head_on) * fourth * slant;
      ray->doubtful |= fabs(u - reflectance) < ROUNDING + 5 * fourth * larger(gain, 1) * in_error;
      if (u >= reflectance) {
        next = plus(times(ratio, ray->direction), ratio * cos_in - cos_out, ray->normal);
        error = larger(gain, ratio) * (ray->turn + ROUNDING) + fabs(1 - gain) * tilt;
        widening = larger(cos_in, cos_out), ray->side = -ray->side;
      }
    }
    ray->shift *= widening;
  }
  const double length = sqrt(inner(next, next));
  ray->direction = times(1 / length, next), ray->turn = error / length;
  ray->doubtful |= fabs(inner(ray->direction, ray->normal)) < ray->turn + tilt;
}

// `image` is (2, 3, pixels): the mean light, then the mean weight that is in doubt.
FUNCTION void render(long long pixel, const double *spheres, const double *colours, const int *finishes, double *image) {
  const double half = SIDE / 2;
  double sums[6] = {0};
  for (unsigned sample = 0; sample < SAMPLES; sample++) {
    unsigned counter = hash((unsigned)pixel) + sample * COUNTERS;
    const double x = (pixel % SIDE - half + first_random(counter)) / half;
    const double y = (half - pixel / SIDE - second_random(counter)) / half;
    const Vector view = vector(x, y, -EYE_DISTANCE);
    Ray ray = {vector(x, y, 1), times(1 / sqrt(inner(view, view)), view), view, 1, ROUNDING, ROUNDING, 0, 0};
    double weight[] = {1, 1, 1}, light[] = {0, 0, 0};
    for (int segment = 0, counted = 0; segment < SEGMENTS; segment++) {
      const double tilt = advance(&ray, spheres), *colour = colours + 4 * ray.surface;
      for (int k = 0; k < 3; k++) {
        if (ray.doubtful && !counted) sums[3 + k] += weight[k];
        light[k] += weight[k] * colour[3], weight[k] *= colour[k];
      }
      counted = ray.doubtful;
      if (finishes[ray.surface] == ABSORBER) break;
      bounce(&ray, finishes[ray.surface], tilt, ++counter);
    }
    for (int k = 0; k < 3; k++) sums[k] += light[k];
  }
  for (int k = 0; k < 6; k++) image[k * SIDE * SIDE + pixel] = sums[k] / SAMPLES;
}
