"""The reference path tracer, in float64 NumPy. Vectors are (3, rays).

Rounding can send a kernel's path to another surface. So a ray carries bounds on the errors of its origin
and direction, and is in doubt from the first choice that errors within those bounds could change.
"""

from dataclasses import dataclass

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


def _root_error(value: np.ndarray, error: np.ndarray) -> np.ndarray:
    """How far the square root of `value` may move when that moves by `error`."""
    return error / (np.sqrt(np.maximum(value, error)) + np.sqrt(np.maximum(value - error, 0)))


@dataclass
class Rays:
    origin: np.ndarray
    direction: np.ndarray
    side: np.ndarray  # -1 inside glass, where the far root counts
    shift: np.ndarray  # the bound on the origin's error, across the ray
    turn: np.ndarray  # and on the direction's
    doubtful: np.ndarray


def _distances(rays: Rays, spheres: np.ndarray, rounding: float) -> tuple[np.ndarray, np.ndarray]:
    """To the wall ahead on each axis and to each sphere, and bounds on the errors of the points there."""
    slowness = 1 / (np.abs(rays.direction) + 1e-20)
    to_walls = (1 - np.where(rays.direction > 0, rays.origin, -rays.origin)) * slowness
    # No ray goes farther than 4 in the box.
    errors = [*(rays.shift + np.minimum(to_walls, 4) * rays.turn + rounding) * slowness]
    distances = [*to_walls]
    for sphere in spheres:
        offset, radius = sphere[:3, None] - rays.origin, sphere[3]
        along, squared = _dot(offset, rays.direction), _dot(offset, offset)
        discriminant = along**2 - squared + radius**2
        # Rounding in the discriminant acts as an error in the radius. Inside, the hit is at 2 * along.
        aside = rays.shift + np.where(rays.side > 0, 1, 2) * np.abs(along) * rays.turn
        aside += rounding * (squared / radius + radius) / 2
        blur = (2 * radius + aside) * aside
        root = along - rays.side * np.sqrt(np.abs(discriminant))
        slack = _root_error(discriminant, blur)
        met = (along > 0) & (discriminant > 0)
        rays.doubtful |= (along > 0) & (np.abs(discriminant) < blur) | met & (np.abs(root) < slack)
        distances.append(np.where(met & (root > 0), root, np.inf))
        errors.append(slack)
    return np.array(distances), np.array(errors)


def _advance(rays: Rays, spheres: np.ndarray, rounding: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Move each ray to its next surface. Returns that, its normal, and the bound on the normal's error."""
    distances, errors = _distances(rays, spheres, rounding)
    nearest, each = distances.argmin(axis=0), np.arange(len(rays.side))
    distance, rays.shift = distances[nearest, each], errors[nearest, each]
    rays.doubtful |= (distances - errors < distance + rays.shift).sum(axis=0) > 1
    rays.origin = rays.origin + distance * rays.direction
    curved, forward = nearest >= 3, rays.direction[nearest % 3, each] > 0
    surface = np.where(curved, scene.FIRST_SPHERE + nearest - 3, 2 * nearest + forward)
    outside = np.abs(rays.origin[::2]).max(axis=0) - scene.LAMP_REACH
    rays.doubtful |= (surface == scene.CEILING) & (np.abs(outside) < rays.shift)
    surface[(surface == scene.CEILING) & (outside < 0)] = scene.LAMP
    normal, tilt = np.where(forward, -1.0, 1.0) * (np.arange(3)[:, None] == nearest), np.zeros(len(each))
    hit = spheres[nearest[curved] - 3].T
    normal[:, curved] = rays.side[curved] * (rays.origin[:, curved] - hit[:3]) / hit[3]
    tilt[curved] = rays.shift[curved] / hit[3]
    return surface, normal, tilt


def bounce(
    rays: Rays, finish: np.ndarray, normal: np.ndarray, tilt: np.ndarray, counter: np.ndarray, rounding: float
) -> None:
    """Give each ray its next direction and side."""
    u, v = _random_pair(counter)
    # The normal plus a point on the unit sphere is distributed as Lambert's cosine.
    height, angle = 1 - 2 * u, 2 * np.pi * (v - 0.5)
    ring = np.sqrt(1 - height**2)
    diffused = normal + np.array([ring * np.cos(angle), ring * np.sin(angle), height])

    outside, glass, diffuse = rays.side > 0, finish == scene.GLASS, finish == scene.DIFFUSE
    cos_in, in_error = -_dot(rays.direction, normal), rays.turn + tilt + rounding
    ratio = np.where(outside, 1 / scene.GLASS_INDEX, scene.GLASS_INDEX)
    cos_out = np.sqrt(np.maximum(1 - ratio**2 * (1 - cos_in**2), 1e-40))
    gain = ratio * cos_in / cos_out  # of an error in the angle, by Snell's law
    head_on = ((scene.GLASS_INDEX - 1) / (scene.GLASS_INDEX + 1)) ** 2
    slant = 1 - np.where(outside, cos_in, cos_out)
    fourth = np.square(slant**2)
    reflectance = head_on + (1 - head_on) * fourth * slant  # Schlick's
    blur = rounding + 5 * fourth * np.maximum(gain, 1) * in_error
    rays.doubtful |= glass & (np.abs(u - reflectance) < blur)
    passes = glass & (u >= reflectance)
    refracted = ratio * rays.direction + (ratio * cos_in - cos_out) * normal
    specular = np.where(passes, refracted, rays.direction + 2 * cos_in * normal)
    refracted_error = np.maximum(gain, ratio) * (rays.turn + rounding) + np.abs(1 - gain) * tilt
    specular_error = np.where(passes, refracted_error, in_error + tilt)
    rays.shift *= np.where(diffuse, 1, np.maximum(cos_in, passes * cos_out))

    direction = np.where(diffuse, diffused, specular)
    error = np.where(diffuse, tilt + rounding * (1 + 1 / (16 * ring)), specular_error)
    length = np.sqrt(_dot(direction, direction))
    rays.direction, rays.turn = direction / length, error / length
    rays.side = np.where(passes, -rays.side, rays.side)
    rays.doubtful |= np.abs(_dot(rays.direction, normal)) < rays.turn + tilt


def trace(inputs: Arrays, pixel: np.ndarray, sample: np.ndarray, rounding: float) -> tuple[np.ndarray, int]:
    """For each pair of a pixel and a sample, the light and the weight in doubt; and the segments in all."""
    spheres, colours = inputs["spheres"].astype(np.float64), inputs["colours"].astype(np.float64)
    count, half = len(pixel), scene.SIDE / 2
    counter = _mix(pixel.astype(np.uint32)) + sample.astype(np.uint32) * np.uint32(scene.COUNTERS)
    u, v = _random_pair(counter)
    x, y = (pixel % scene.SIDE - half + u) / half, (half - pixel // scene.SIDE - v) / half
    view, ones = np.array([x, y, np.full(count, -scene.EYE_DISTANCE)]), np.ones(count)
    view /= np.sqrt(_dot(view, view))
    rays = Rays(np.array([x, y, ones]), view, ones, rounding * ones, rounding * ones, np.zeros(count, bool))
    light, in_doubt = result = np.zeros((2, 3, count))
    path, weight, segments = np.arange(count), np.ones((3, count)), 0
    for _ in range(scene.SEGMENTS):
        segments += len(path)
        surface, normal, tilt = _advance(rays, spheres, rounding)
        colour, finish = colours[surface].T, inputs["finishes"][surface]
        light[:, path] += weight * colour[3]
        doubted = path[rays.doubtful]  # weights only fall, so the largest is that of the first doubt
        in_doubt[:, doubted] = np.maximum(in_doubt[:, doubted], weight[:, rays.doubtful])
        weight, counter = weight * colour[:3], counter + np.uint32(1)
        bounce(rays, finish, normal, tilt, counter, rounding)
        alive = np.flatnonzero(finish != scene.ABSORBER)
        path, weight, counter, *fields = (
            values.take(alive, axis=-1) for values in (path, weight, counter, *vars(rays).values())
        )
        rays = Rays(*fields)
    return result, segments


def render(inputs: Arrays, pixels: np.ndarray, samples: int, rounding: float) -> np.ndarray:
    """The mean light and the mean weight in doubt of these pixels, (2, 3, pixels)."""
    paths, _ = trace(inputs, np.repeat(pixels, samples), np.tile(np.arange(samples), len(pixels)), rounding)
    return paths.reshape(2, 3, len(pixels), samples).mean(axis=3)
