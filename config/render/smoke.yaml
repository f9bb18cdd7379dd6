tests: [all]
frame_width: 320
frame_height: 240
glmark2_scene_s: 0.01
