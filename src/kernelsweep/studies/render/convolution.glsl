uniform sampler2D picture;
const float weights[] = float[](WEIGHTS);

vec3 at_vertex(vec2 place, vec3 value) { return value; }

// The picture has a border, so the window never leaves it.
vec3 at_fragment(vec2 pixel, vec3 blended) {
  vec3 sum = vec3(BIAS);
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++)
      sum += weights[y * SIDE + x] * texelFetch(picture, ivec2(pixel) + ivec2(x, y), 0).rgb;
  return sum;
}
