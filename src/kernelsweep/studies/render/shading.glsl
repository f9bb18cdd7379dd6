// The viewer looks along -z from far away. A vertex's value is its normal.
const vec3 light = vec3(LIGHT), paint = vec3(PAINT);

vec3 shade(vec3 normal) {
  float diffuse = max(dot(normal, light), 0.0), highlight = 0.0;
#if defined(BLINN_PHONG)
  highlight = pow(max(dot(normal, normalize(light + vec3(0.0, 0.0, 1.0))), 0.0), 32.0);
#elif defined(PHONG)
  highlight = pow(max(reflect(-light, normal).z, 0.0), 16.0);
#elif defined(CEL)
  diffuse = floor(diffuse * float(BANDS)) / float(BANDS);
#endif
  return paint * (0.2 + 0.8 * diffuse) + 0.5 * highlight;
}

#ifdef GOURAUD
vec3 at_vertex(vec2 place, vec3 value) { return shade(value); }
vec3 at_fragment(vec2 pixel, vec3 blended) { return blended; }
#else
vec3 at_vertex(vec2 place, vec3 value) { return value; }
vec3 at_fragment(vec2 pixel, vec3 blended) { return shade(normalize(blended)); }
#endif
