# docs/device-and-render.md explains each key.
tests: [all]
frame_width: 1920
frame_height: 1080
glmark2_scene_s: 0.3
glmark2_validate: true
