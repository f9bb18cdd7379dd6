"""The colour, marker and line of each series. A back end has the same in every figure."""

import itertools
import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import seaborn as sns

from kernelsweep.analysis.series import IMPORTED
from kernelsweep.backends.registry import all_backends

Look = dict[str, Any]
"""Properties of a Matplotlib line."""
Looks = Mapping[str, Look]

PALETTE = sns.color_palette("colorblind").as_hex()
MARKERS = "osD^vP*X<>hp"
HOLLOW: Look = {"linestyle": ":", "markerfacecolor": "white"}
# For back ends that choose no look: Paul Tol's muted colours, and markers that no shipped one has.
_SPARE_COLOURS = ("#332288", "#882255", "#117733", "#999933", "#44aa99", "#aa4499", "#cc6677", "#000000")
_SPARE_MARKERS = "<>hpd8H"
_USUAL_VARIANTS: Looks = {"plain": HOLLOW, "tuned": {"linestyle": "-"}, "library": {"linestyle": "--"}}


def in_turn(names: Iterable[str]) -> dict[str, Look]:
    """For series that have no look of their own."""
    looks = zip(dict.fromkeys(names), itertools.cycle(PALETTE), itertools.cycle(MARKERS))
    return {name: {"color": colour, "marker": marker} for name, colour, marker in looks}


def backend_look(name: str) -> Look:
    """Also where the back end is not installed."""
    backend = all_backends().get(name)
    plain = [each.name for each in all_backends().values() if not (each.colour and each.marker)]
    place = plain.index(name) if name in plain else zlib.crc32(name.encode())
    return {
        "color": (backend and backend.colour) or _SPARE_COLOURS[place % len(_SPARE_COLOURS)],
        "marker": (backend and backend.marker) or _SPARE_MARKERS[place % len(_SPARE_MARKERS)],
    }


def build_looks(builds: Iterable[str]) -> dict[str, Look]:
    """By `backend` or `backend@toolchain`. The first of a back end has its look; others get spare colours."""
    looks: dict[str, Look] = {}
    spare = itertools.cycle(_SPARE_COLOURS[::-1])
    for build in sorted(set(builds)):
        look = backend_look(re.split("[/@]", build)[0])
        looks[build] = look | {"color": next(spare)} if look in looks.values() else look
    return looks


def variant_looks(points: pd.DataFrame) -> dict[str, Look]:
    """By `series`, from its `build` and `variant`.

    Plain, tuned and library have their back end's look, each with its line. Any other variant gets a colour
    and a marker of its own.
    """
    series = points.drop_duplicates("series")
    builds = build_looks(series.loc[series["variant"].isin(list(_USUAL_VARIANTS)), "build"])
    taken = {look["color"].lower() for look in builds.values()}
    free = [colour for colour in (*PALETTE, *_SPARE_COLOURS) if colour not in taken]
    spare = zip(itertools.cycle(free or PALETTE), itertools.cycle(MARKERS))
    looks = {}
    for name, build, variant in zip(series["series"], series["build"], series["variant"], strict=True):
        if variant in _USUAL_VARIANTS:
            looks[name] = builds[build] | _USUAL_VARIANTS[variant]
        else:
            colour, marker = next(spare)
            looks[name] = {"color": colour, "marker": marker}
    return looks


def device_looks(points: pd.DataFrame) -> dict[str, Look]:
    """By `series`, which is a device. One whose `origin` is an imported log is hollow."""
    imported = set(points.loc[points["origin"] == IMPORTED, "series"])
    looks = in_turn(points["series"])
    for name, look in looks.items():
        look |= {"markersize": 4, "markeredgewidth": 1}
        if name in imported:
            look |= {"fillstyle": "none", "linestyle": "--"}
    return looks
