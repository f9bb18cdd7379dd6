// Takes a number through STEPS turns of a map. The maps are continuous, so rounding cannot flip a
// pixel, and they stretch, so one lost turn changes the whole picture.
uniform int steps;

float turn(float v) {
#if defined(BRANCH)
  if (v < 0.5) return 1.9 * v;
  else return 1.9 * (1.0 - v);
#elif defined(ROOTS)
  return 1.0 - 1.6 * (length(vec2(v - 0.5, 0.1)) - 0.1) * sqrt(1.0 + v);
#else
  return 3.7 * v * (1.0 - v);
#endif
}

vec3 iterate(vec2 place) {
  vec2 offset = place - 0.5;
  float v = 0.1 + 1.6 * dot(offset, offset);
#if defined(UNIFORM_LOOP)
  for (int k = 0; k < steps; k++) v = turn(v);
#elif defined(CONSTANT_LOOP)
  for (int k = 0; k < STEPS; k++) v = turn(v);
#else
  WRITTEN_OUT
#endif
  return vec3(v, 0.2 + 0.6 * place.y, 1.0 - v);
}

#ifdef PER_VERTEX
vec3 at_vertex(vec2 place, vec3 value) { return iterate(place); }
vec3 at_fragment(vec2 pixel, vec3 blended) { return blended; }
#else
vec3 at_vertex(vec2 place, vec3 value) { return value; }
vec3 at_fragment(vec2 pixel, vec3 blended) { return iterate(pixel / vec2(FRAME)); }
#endif
