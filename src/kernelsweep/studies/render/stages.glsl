// Follows a scene's file, which defines at_vertex() and at_fragment().
#ifdef VERTEX_STAGE
in vec2 place;
in vec3 value;
out vec3 blended;
void main() {
  blended = at_vertex(place, value);
  gl_Position = vec4(2.0 * place - 1.0, 0.0, 1.0);
}
#else
in vec3 blended;
out vec4 colour;
void main() { colour = vec4(at_fragment(gl_FragCoord.xy, blended), 1.0); }
#endif
