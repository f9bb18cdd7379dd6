uniform sampler2D picture;

vec3 at_vertex(vec2 place, vec3 value) { return value; }

// Two texels to a pixel select mipmap level 1 exactly. The quarter texel keeps samples off the
// texels' edges, and gives filter weights that eight bits hold exactly.
vec3 at_fragment(vec2 pixel, vec3 blended) {
  return texture(picture, (2.0 * pixel + 0.25) / float(SIDE)).rgb;
}
