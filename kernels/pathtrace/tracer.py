"""The reference path tracer, in float64 NumPy. Vectors are (3, rays)."""

import numpy as np

from kernelsweep.plugin import Arrays

from . import scene


def _mix(bits: np.ndarray) -> np.ndarray:
    """MurmurHash3's 32-bit finaliser."""
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return bits ^ bits >> 16


def _random_pair(counter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two numbers inside (0, 1), of 16 bits each so that float32 holds them exactly."""
    bits = _mix(counter)
    return ((bits >> 16) + 0.5) / 65536, ((bits & 0xFFFF) + 0.5) / 65536


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)


def _nearest(
    spheres: np.ndarray, origin: np.ndarray, direction: np.ndarray, side: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each ray's next surface, point and normal. `side` is -1 inside glass, where the far root counts."""
    rays, heading = np.arange(len(side)), np.where(direction > 0, 1.0, -1.0)
    to_walls = (1 - heading * origin) / (np.abs(direction) + 1e-20)
    axis = to_walls.argmin(axis=0)
    distance, surface = to_walls[axis, rays], 2 * axis + (heading[axis, rays] > 0)
    for index, sphere in enumerate(spheres):
        offset = sphere[:3, None] - origin
        along = _dot(offset, direction)
        discriminant = along**2 - _dot(offset, offset) + sphere[3] ** 2
        root = along - side * np.sqrt(np.abs(discriminant))
        nearer = (discriminant > 0) & (root > 0) & (root < distance)
        distance[nearer], surface[nearer] = root[nearer], scene.FIRST_SPHERE + index
    point = origin + distance * direction
    surface[(surface == scene.CEILING) & (np.abs(point[::2]).max(axis=0) < scene.LAMP_REACH)] = scene.LAMP
    normal = -heading * (np.arange(3)[:, None] == axis)
    curved = surface >= scene.FIRST_SPHERE
    hit = spheres[surface[curved] - scene.FIRST_SPHERE].T
    normal[:, curved] = side[curved] * (point[:, curved] - hit[:3]) / hit[3]
    return surface, point, normal


def scatter(
    finish: np.ndarray, direction: np.ndarray, normal: np.ndarray, side: np.ndarray, counter: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The next direction, of any length, and the next side."""
    u, v = _random_pair(counter)
    # The normal plus a point on the unit sphere is distributed as Lambert's cosine.
    height, angle = 1 - 2 * u, 2 * np.pi * (v - 0.5)
    ring = np.sqrt(1 - height**2)
    diffused = normal + np.array([ring * np.cos(angle), ring * np.sin(angle), height])

    cos_in = -_dot(direction, normal)
    ratio = np.where(side > 0, 1 / scene.GLASS_INDEX, scene.GLASS_INDEX)
    cos_out = np.sqrt(np.maximum(1 - ratio**2 * (1 - cos_in**2), 0))
    head_on = ((scene.GLASS_INDEX - 1) / (scene.GLASS_INDEX + 1)) ** 2
    reflectance = head_on + (1 - head_on) * (1 - np.where(side > 0, cos_in, cos_out)) ** 5  # Schlick's
    passes = (finish == scene.GLASS) & (u >= reflectance)
    refracted = ratio * direction + (ratio * cos_in - cos_out) * normal
    specular = np.where(passes, refracted, direction + 2 * cos_in * normal)
    return np.where(finish == scene.DIFFUSE, diffused, specular), np.where(passes, -side, side)


def trace(inputs: Arrays, pixel: np.ndarray, sample: np.ndarray) -> tuple[np.ndarray, int]:
    """The light, (3, paths), along each pair of a pixel and a sample; and the segments traced in all."""
    spheres, colours = inputs["spheres"].astype(np.float64), inputs["colours"].astype(np.float64)
    count, half = len(pixel), scene.SIDE / 2
    counter = _mix(pixel.astype(np.uint32)) + sample.astype(np.uint32) * np.uint32(scene.COUNTERS)
    u, v = _random_pair(counter)
    x, y = (pixel % scene.SIDE - half + u) / half, (half - pixel // scene.SIDE - v) / half
    origin = np.array([x, y, np.ones(count)])
    direction = np.array([x, y, np.full(count, -scene.EYE_DISTANCE)])
    light, weight = np.zeros((3, count)), np.ones((3, count))
    path, side, segments = np.arange(count), np.ones(count), 0
    for _ in range(scene.SEGMENTS):
        segments += len(path)
        direction /= np.sqrt(_dot(direction, direction))
        surface, origin, normal = _nearest(spheres, origin, direction, side)
        colour, finish = colours[surface].T, inputs["finishes"][surface]
        light[:, path] += weight * colour[3]
        weight, counter = weight * colour[:3], counter + np.uint32(1)
        direction, side = scatter(finish, direction, normal, side, counter)
        alive = np.flatnonzero(finish != scene.ABSORBER)
        path, origin, direction, side, weight, counter = (
            values.take(alive, axis=-1) for values in (path, origin, direction, side, weight, counter)
        )
    return light, segments


def render(inputs: Arrays, pixels: np.ndarray, samples: int) -> np.ndarray:
    """The mean light of these pixels, (3, pixels)."""
    light, _ = trace(inputs, np.repeat(pixels, samples), np.tile(np.arange(samples), len(pixels)))
    return light.reshape(3, len(pixels), samples).mean(axis=2)
