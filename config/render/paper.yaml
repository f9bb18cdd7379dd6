tests: [all]
frame_width: 3840
frame_height: 2160
glmark2_scene_s: 10   # glmark2's own default
