"""Whether cells can give a ratio, and why not. Planning imports this, so it needs no pandas."""

from collections.abc import Iterable, Sequence

from kernelsweep.core.cell import Cell
from kernelsweep.core.sides import Selector, Sides
from kernelsweep.core.text import listed

PLAIN = "plain"


def has_a_ratio(cells: Sequence[Cell], sides: Sides) -> bool:
    """`cells` do the same work on one device, under one timing mode."""
    subjects, baselines = (
        {cell.backend for cell in cells if sides.role(cell) == role} for role in ("subject", "baseline")
    )
    return any(sides.can_divide(one, other, cells[0].timing) for one in subjects for other in baselines)


def why_no_ratio(built: Iterable[Selector], sides: Sides) -> str:
    roles = {each: side.role if (side := sides.of(*each)) else None for each in sorted(built)}
    if not roles:
        return "no kernel was measured successfully"
    for role in ("subject", "baseline"):
        if role not in roles.values():
            first, *others = roles
            hint = (
                f"; name the two sides, as in subjects=[{first}] baselines=[{others[-1]}]" if others else ""
            )
            return f"there is no {role} among {listed(roles)}{hint}"
    return "no subject has a baseline on its device with the same work, timer, launcher, width and cores"
