vec3 at_vertex(vec2 place, vec3 value) { return value; }
vec3 at_fragment(vec2 pixel, vec3 blended) { return blended; }
