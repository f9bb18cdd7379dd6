import math

import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, Skip, variant

from .scene import (
    ABSORBER,
    CEILING,
    COUNTERS,
    DIFFUSE,
    EYE_DISTANCE,
    FINISHES,
    FIRST_SPHERE,
    GLASS,
    GLASS_INDEX,
    LAMP,
    LAMP_REACH,
    PIXELS,
    SEGMENTS,
    SIDE,
    SPHERES,
)

_HEAD_ON_REFLECTANCE = ((GLASS_INDEX - 1) / (GLASS_INDEX + 1)) ** 2
_SPHERE_COUNT, _SURFACE_COUNT = len(SPHERES), len(FINISHES)
_SERIES_TERMS = {32: 7, 64: 11}
# The tuned kernels' table has a row for each surface. Its odd length spreads rows over shared memory's banks.
_ALBEDO, _EMISSION, _NORMAL, _CURVATURE, _FINISH, _ROW = 0, 3, 4, 7, 8, 9
Array = ti.types.ndarray()


@ti.func
def _mix(counter: ti.u32):
    bits = (counter ^ counter >> 16) * ti.u32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * ti.u32(0xC2B2AE35)
    return bits ^ bits >> 16


@ti.func
def _random_pair(counter: ti.u32):
    bits = _mix(counter)
    return ti.Vector([int(bits >> 16), int(bits & ti.u32(0xFFFF))]) * (1 / 65536) + 0.5 / 65536


@ti.func
def _on_frame(pixel: int, random: ti.template()):
    column, row = pixel % SIDE - SIDE // 2, SIDE // 2 - pixel // SIDE
    return ti.Vector([(column + random[0]) * (2 / SIDE), (row - random[1]) * (2 / SIDE), 1.0])


@ti.func
def _root(square: float, quick: ti.template()):
    """On CUDA, Taichi's square root rounds correctly even with fast math, which takes a branch."""
    return ti.max(square, 1e-30) * ti.rsqrt(ti.max(square, 1e-30)) if ti.static(quick) else ti.sqrt(square)


@ti.func
def _nearest(
    balls: ti.template(), origin: ti.template(), direction: ti.template(), side: float, quick: ti.template()
):
    """The next surface and the point on it. A row of `balls` is a centre and a radius."""
    distance, surface = 0.0, 0
    for axis in ti.static(range(3)):
        forward = direction[axis] >= 0
        to_wall = (ti.select(forward, 1.0, -1.0) - origin[axis]) / direction[axis]
        if ti.static(axis == 0) or to_wall < distance:
            distance, surface = to_wall, ti.select(forward, 2 * axis + 1, 2 * axis)
    if ti.static(quick):
        distance = ti.abs(distance)
    for s in ti.static(range(_SPHERE_COUNT)):
        offset = ti.Vector([balls[s, 0], balls[s, 1], balls[s, 2]]) - origin
        along = offset.dot(direction)
        discriminant = along * along + (balls[s, 3] * balls[s, 3] - offset.dot(offset))
        if ti.static(quick):  # as `nearer` in cuda.cu
            root = along - side * (discriminant * ti.rsqrt(discriminant))
            if ti.bit_cast(root, ti.u32) < ti.bit_cast(distance, ti.u32):
                distance, surface = root, FIRST_SPHERE + s
        elif discriminant > 0:
            root = along - side * ti.sqrt(discriminant)
            if root > 0 and root < distance:
                distance, surface = root, FIRST_SPHERE + s
    point = origin + distance * direction
    if surface == CEILING and ti.max(ti.abs(point.x), ti.abs(point.z)) < LAMP_REACH:
        surface = LAMP
    return surface, point


@ti.func
def _diffused(normal: ti.template(), u: float, cosine: float, sine: float, quick: ti.template()):
    height = 1 - 2 * u
    ring = _root(1 - height * height, quick)
    return normal + ti.Vector([ring * cosine, ring * sine, height])


@ti.func
def _specular(
    direction: ti.template(), normal: ti.template(), glass: ti.u1, u: float, side: float, quick: ti.template()
):
    """The next direction, of any length, and the next side."""
    cos_in, outside = -direction.dot(normal), side > 0
    ratio_squared = ti.select(outside, GLASS_INDEX**-2, GLASS_INDEX**2)
    cos_out = _root(ti.max(1 - ratio_squared * (1 - cos_in * cos_in), 0.0), quick)
    slant = 1 - ti.select(outside, cos_in, cos_out)
    passes = glass & (u >= _HEAD_ON_REFLECTANCE + (1 - _HEAD_ON_REFLECTANCE) * slant**5)
    bend = ti.select(passes, -cos_out * ti.select(outside, GLASS_INDEX, 1 / GLASS_INDEX), cos_in)
    return direction + (cos_in + bend) * normal, ti.select(passes, -side, side)


def _call(run: TaichiSession, kernel: Call) -> Call:
    arguments = [run.array(name) for name in ("spheres", "colours", "finishes", "image")]
    return lambda: kernel(*arguments)


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    if run.arch == "vulkan" and run.problem.width == 64:
        raise Skip("Vulkan has no float64 sine or cosine")
    samples = run.size
    spheres, colours, finishes, image = map(run.field, ("spheres", "colours", "finishes", "image"))

    @ti.kernel
    def pathtrace(
        spheres: run.type_of(spheres),
        colours: run.type_of(colours),
        finishes: run.type_of(finishes),
        image: run.type_of(image),
    ):
        for pixel in range(PIXELS):
            light = ti.Vector([0.0, 0.0, 0.0])
            for sample in range(samples):
                counter = _mix(pixel) + ti.u32(sample * COUNTERS)
                random = _random_pair(counter)
                point = _on_frame(pixel, random)
                direction = ti.Vector([point.x, point.y, -EYE_DISTANCE])
                weight, side = ti.Vector([1.0, 1.0, 1.0]), 1.0
                for segment in range(SEGMENTS):
                    direction = direction.normalized()
                    surface, point = _nearest(spheres, point, direction, side, False)
                    light += weight * colours[surface, 3]
                    if finishes[surface] == ABSORBER:
                        break
                    weight *= ti.Vector([colours[surface, channel] for channel in range(3)])
                    normal = ti.Vector([0.0, 0.0, 0.0])
                    for axis in ti.static(range(3)):
                        if surface >= FIRST_SPHERE:
                            s = surface - FIRST_SPHERE
                            normal[axis] = side * (point[axis] - spheres[s, axis]) / spheres[s, 3]
                        elif surface // 2 == axis:
                            normal[axis] = 1 - 2 * (surface % 2)
                    random = _random_pair(counter + ti.u32(segment + 1))
                    if finishes[surface] == DIFFUSE:
                        angle = 2 * math.pi * (random[1] - 0.5)
                        direction = _diffused(normal, random[0], ti.cos(angle), ti.sin(angle), False)
                    else:
                        direction, side = _specular(
                            direction, normal, finishes[surface] == GLASS, random[0], side, False
                        )
            for channel in ti.static(range(3)):
                image[channel, pixel] = light[channel] / samples

    return lambda: pathtrace(spheres, colours, finishes, image)


@ti.func
def _on_circle(v: float, terms: ti.template()):
    """The cosine and sine of 2 pi (v - 1/2): the device's own, or from Taylor series at half that angle."""
    cosine, sine = 0.0, 0.0
    if ti.static(terms == 0):
        angle = 2 * math.pi * v - math.pi
        cosine, sine = ti.cos(angle), ti.sin(angle)
    else:
        half = math.pi * (v - 0.5)
        for k in ti.static(range(terms - 1, -1, -1)):
            cosine = cosine * (half * half) + ti.static((-1) ** k / math.factorial(2 * k))
            sine = sine * (half * half) + ti.static((-1) ** k / math.factorial(2 * k + 1))
        sine *= half
        cosine, sine = 1 - 2 * sine * sine, 2 * sine * cosine
    return cosine, sine


@ti.func
def _describe(
    table: ti.template(),
    surface: int,
    spheres: ti.template(),
    colours: ti.template(),
    finishes: ti.template(),
):
    """Fill a surface's row. Its outward normal is `curvature * point + normal`."""
    normal = ti.Vector([ti.select(surface // 2 == axis, 1.0 - 2 * (surface % 2), 0.0) for axis in range(3)])
    curvature, row = 0.0, _ROW * surface
    if surface >= FIRST_SPHERE:
        curvature = 1 / spheres[surface - FIRST_SPHERE, 3]
        normal = -curvature * ti.Vector([spheres[surface - FIRST_SPHERE, axis] for axis in range(3)])
    for k in ti.static(range(3)):
        table[row + _ALBEDO + k], table[row + _NORMAL + k] = colours[surface, k], normal[k]
    table[row + _EMISSION], table[row + _CURVATURE] = colours[surface, 3], curvature
    table[row + _FINISH] = finishes[surface]


@ti.func
def _advance(
    path: ti.template(),
    pixel: int,
    table: ti.template(),
    balls: ti.template(),
    terms: ti.template(),
    quick: ti.template(),
):
    """Trace one segment: from the eye if the last path has ended, or else onward."""
    random = _random_pair(_mix(pixel) + ti.u32(path.step))
    direction = ti.Vector([0.0, 0.0, 0.0])
    if path.step & (COUNTERS - 1) == 0:
        path.point = _on_frame(pixel, random)
        direction = ti.Vector([path.point.x, path.point.y, -EYE_DISTANCE])
        path.weight, path.side = ti.Vector([1.0, 1.0, 1.0]), 1.0
    else:
        normal = ti.Vector([table[path.row + _NORMAL + k] for k in range(3)])
        normal += table[path.row + _CURVATURE] * path.point
        finish = table[path.row + _FINISH]
        if finish == DIFFUSE:
            cosine, sine = _on_circle(random[1], terms)
            direction = _diffused(normal, random[0], cosine, sine, quick)
        else:
            facing = path.side * normal
            direction, path.side = _specular(
                path.direction, facing, finish == GLASS, random[0], path.side, quick
            )
    path.direction = direction * ti.rsqrt(direction.dot(direction))
    surface, path.point = _nearest(balls, path.point, path.direction, path.side, quick)
    path.row = _ROW * surface
    light = table[path.row + _EMISSION] * path.weight
    path.weight *= ti.Vector([table[path.row + _ALBEDO + k] for k in range(3)])
    path.step = ti.select(table[path.row + _FINISH] == ABSORBER, path.step | (COUNTERS - 1), path.step) + 1
    return light


def _path_type(run: TaichiSession) -> type:
    """`step` counts a pixel's random numbers, and `row` is the place of the last surface in the table."""
    vector = ti.types.vector(3, run.real)
    return ti.types.struct(point=vector, direction=vector, weight=vector, side=run.real, step=int, row=int)


@variant("taichi_cuda", "taichi_vulkan", name="tuned", search={"block": [64], "shares": [4, 2]})
def regenerating(run: TaichiSession, block: int, shares: int) -> Call:
    """The same scheme as cuda.cu."""
    samples, real, path_type = run.size, run.real, _path_type(run)
    shares = min(shares, samples) if run.arch == "cuda" else 1
    terms = _SERIES_TERMS[64] if run.problem.width == 64 else 0
    quick = run.arch == "cuda" and run.problem.width == 32
    run.launch_whole_grids()

    @ti.kernel
    def pathtrace(spheres: Array, colours: Array, finishes: Array, image: Array):
        if ti.static(shares > 1):
            for channel, pixel in ti.ndrange(3, PIXELS):
                image[channel, pixel] = 0
        ti.loop_config(block_dim=block)
        for thread in range(shares * PIXELS):
            table = ti.simt.block.SharedArray((_SURFACE_COUNT * _ROW,), real)
            if thread % block < _SURFACE_COUNT:
                _describe(table, thread % block, spheres, colours, finishes)
            ti.simt.block.sync()
            balls = ti.Matrix([[spheres[s, k] for k in range(4)] for s in range(_SPHERE_COUNT)])
            pixel, share = thread % PIXELS, thread // PIXELS
            path, light = path_type(step=samples * share // shares * COUNTERS), ti.Vector([0.0, 0.0, 0.0])
            last_step = samples * (share + 1) // shares * COUNTERS
            while path.step != last_step:
                light += _advance(path, pixel, table, balls, terms, quick)
            for channel in ti.static(range(3)):
                if ti.static(shares > 1):
                    image[channel, pixel] += light[channel] / samples
                else:
                    image[channel, pixel] = light[channel] / samples

    return _call(run, pathtrace)


@variant("taichi_cpu", name="tuned", search={"lanes": [16, 32]})
def pooled(run: TaichiSession, lanes: int) -> Call:
    """Neighbouring pixels advance together. Their state is in local matrices, so that LLVM can vectorise."""
    samples, path_type, terms = run.size, _path_type(run), _SERIES_TERMS[run.problem.width]
    run.split_loops_as_written()
    run.skip_own_optimiser()
    if not run.may_switch:
        raise Skip("Taichi's own optimiser compiles this kernel to one that gives wrong values")

    @ti.kernel
    def pathtrace(spheres: Array, colours: Array, finishes: Array, image: Array):
        ti.loop_config(block_dim=32)
        for group in range(PIXELS // lanes):
            table = ti.Vector.zero(float, _SURFACE_COUNT * _ROW)
            for surface in range(_SURFACE_COUNT):
                _describe(table, surface, spheres, colours, finishes)
            balls = ti.Matrix([[spheres[s, k] for k in range(4)] for s in range(_SPHERE_COUNT)])
            points, directions = ti.Matrix.zero(float, 3, lanes), ti.Matrix.zero(float, 3, lanes)
            weights, lights = ti.Matrix.zero(float, 3, lanes), ti.Matrix.zero(float, 3, lanes)
            sides, steps, rows = (
                ti.Vector.zero(float, lanes),
                ti.Vector.zero(int, lanes),
                ti.Vector.zero(int, lanes),
            )
            slowest = 0
            while slowest < samples * COUNTERS:
                slowest = samples * COUNTERS
                for lane in range(lanes):
                    path = path_type(
                        points[:, lane],
                        directions[:, lane],
                        weights[:, lane],
                        sides[lane],
                        steps[lane],
                        rows[lane],
                    )
                    # A lane that has all its samples traces on, for nothing.
                    wanted = path.step < samples * COUNTERS
                    light = _advance(path, group * lanes + lane, table, balls, terms, False)
                    sides[lane], steps[lane], rows[lane] = path.side, path.step, path.row
                    slowest = ti.min(slowest, path.step)
                    for k in ti.static(range(3)):
                        points[k, lane], directions[k, lane] = path.point[k], path.direction[k]
                        weights[k, lane] = path.weight[k]
                        lights[k, lane] += ti.select(wanted, light[k], 0.0)
            for channel, lane in ti.ndrange(3, lanes):
                image[channel, group * lanes + lane] = lights[channel, lane] / samples

    return _call(run, pathtrace)
