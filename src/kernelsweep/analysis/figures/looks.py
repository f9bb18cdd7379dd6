"""The colour, marker and line of each series. A back end or a named variant has the same in every figure."""

import itertools
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd
import seaborn as sns

from kernelsweep.analysis.series import IMPORTED
from kernelsweep.backends.registry import all_backends
from kernelsweep.core.manifest import Variants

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


def _colours_without(taken: Iterable[Look]) -> Iterator[str]:
    used = {look["color"].lower() for look in taken}
    return itertools.cycle(
        [colour for colour in (*PALETTE, *_SPARE_COLOURS) if colour not in used] or PALETTE
    )


def in_turn(names: Iterable[str], own: Looks | None = None, beside: Iterable[Look] = ()) -> dict[str, Look]:
    """A series keeps its `own` look unless another has that colour. The rest get free colours, in turn."""
    names, taken, own = list(dict.fromkeys(names)), list(beside), own or {}
    looks: dict[str, Look] = {}
    for name in names:
        if name in own and all(own[name]["color"] != look["color"] for look in (*taken, *looks.values())):
            looks[name] = own[name]
    colours = _colours_without([*taken, *looks.values()])
    return {
        name: looks.get(name) or {"color": next(colours), "marker": marker}
        for name, marker in zip(names, itertools.cycle(MARKERS))
    }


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


def named_looks(variants: Variants) -> dict[str, Look]:
    """By name, for a run's variants other than plain, tuned and library. They avoid the colours of those."""
    usual = [backend_look(backend) for backend, own in variants.items() if _USUAL_VARIANTS.keys() & own]
    names = {name for own in variants.values() for name in own} - _USUAL_VARIANTS.keys()
    return in_turn(sorted(names), beside=usual)


def variant_looks(points: pd.DataFrame, variants: Variants) -> dict[str, Look]:
    """By `series`, from its `build` and `variant`. `variants` are the whole run's.

    Plain, tuned and library have their back end's look, each with its line. Any other variant has a colour
    and a marker of its own.
    """
    series = points.drop_duplicates("series").set_index("series")
    is_usual = series["variant"].isin(list(_USUAL_VARIANTS))
    builds, named = build_looks(series.loc[is_usual, "build"]), named_looks(variants)
    usual = {
        str(name): builds[row["build"]] | _USUAL_VARIANTS[row["variant"]]
        for name, row in series[is_usual].iterrows()
    }
    own = {str(name): named[variant] for name, variant in series.loc[~is_usual, "variant"].items()}
    return usual | in_turn(own, own, beside=usual.values())


def device_looks(points: pd.DataFrame) -> dict[str, Look]:
    """By `series`, which is a device. One whose `origin` is an imported log is hollow."""
    imported = set(points.loc[points["origin"] == IMPORTED, "series"])
    looks = in_turn(points["series"])
    for name, look in looks.items():
        look |= {"markersize": 4, "markeredgewidth": 1}
        if name in imported:
            look |= {"fillstyle": "none", "linestyle": "--"}
    return looks
