# Our OpenGL scenes, and glmark2; see docs/studies.md.
tests: [all]              # geometry, texture, shading, convolution, conditionals, function, loop and glmark2
frame_width: 1920         # of our scenes: a multiple of 8 from 64 to 8192, like the height
frame_height: 1080
glmark2_scene_s: 0.3      # glmark2's own default is 10
glmark2_validate: true    # run glmark2's validation before timing it
