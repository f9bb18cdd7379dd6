"""What glmark2's formats and vkmark's have in common: the figures of one scene."""

from collections.abc import Iterator

from kernelsweep.importers.numbers import parse_count, parse_decimal
from kernelsweep.importers.reading import Device, Reading

BUILT_IN_SCENES = (
    "buffer|build|bump|clear|conditionals|desktop|effect2d|function|ideas|jellyfish|loop|pulsar|refract|"
    "shading|shadow|terrain|texture"
)
NO_FIGURES = {"fps": "", "frame_time": ""}


def scene_readings(device: Device, scene: str, figures: dict[str, str]) -> Iterator[Reading]:
    for test, text in figures.items():
        if test == "fps":
            # Older versions round down, and print 0 for any scene slower than a frame a second.
            fps = parse_count(text)
            yield device.reading(test, scene, float(fps) if fps else None, "FPS")
        elif test == "frame_time":
            yield device.reading(test, scene, parse_decimal(text) or None, "ms")
        else:
            yield device.reading(test, scene, parse_decimal(text), "%" if test == "cpu_busy" else "ms")
