"""Finds the loop that does a kernel's multiply-adds, and says what the compiler made of it."""

from dataclasses import dataclass

from kernelsweep.toolchain.instructions.code import Code, Instruction, Kind

Span = tuple[int, int]


@dataclass(frozen=True)
class LoopBody:
    """One turn's float products, its integer and branch instructions, and its widest vector."""

    multiplies: int
    integer_instructions: int
    lanes: int
    fused: bool


def _is_cycle(instructions: list[Instruction], first: int, last: int) -> bool:
    """Compilers also jump backwards to share an ending, which is no loop."""
    reached = {first}
    for index in range(first, last):
        each = instructions[index]
        if index in reached:
            if each.conditional or each.kind not in (Kind.BRANCH, Kind.EXIT):
                reached.add(index + 1)
            if each.target is not None:
                reached.add(each.target)
    return last in reached


def _multiplies(instructions: list[Instruction]) -> int:
    return sum(each.multiplies for each in instructions)


def _within(inner: Span, outer: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1] and inner != outer


def innermost_loops(code: Code) -> list[Span]:
    """The first and last instruction of each loop that holds no other."""
    loops = [
        (each.target, last)
        for last, each in enumerate(code.instructions)
        if each.target is not None and each.target < last and _is_cycle(code.instructions, each.target, last)
    ]
    return [span for span in loops if not any(_within(other, span) for other in loops)]


def main_loop(code: Code, item_multiplies: int) -> LoopBody | None:
    """Of the innermost loops that multiply, the one that does most a turn; without any, the whole kernel.

    A loop within the loop over items never runs if one turn would do more than an item's `item_multiplies`.
    """
    instructions = code.instructions
    loops = {
        (each.target, last): instructions[each.target : last + 1]
        for last, each in enumerate(instructions)
        if each.target is not None
        and _multiplies(instructions[each.target : last])
        and _is_cycle(instructions, each.target, last)
    }
    innermost = [
        body
        for span, body in loops.items()
        if not any(_within(other, span) for other in loops)
        and (_multiplies(body) <= item_multiplies or not any(_within(span, other) for other in loops))
    ]
    body = max(innermost, key=_multiplies, default=instructions)
    if not _multiplies(body):
        return None
    return LoopBody(
        multiplies=_multiplies(body),
        integer_instructions=sum(each.kind in (Kind.INTEGER, Kind.BRANCH) for each in body),
        # A GPU loop may touch no memory; then the accesses around it show its vectors.
        lanes=max(each.lanes for each in body) or max(each.lanes for each in instructions),
        fused=any(each.fused for each in body),
    )
