"""Finds the loop that does a kernel's multiply-adds, and says what the compiler made of it."""

from dataclasses import dataclass

from kernelsweep.listings.code import Code, Instruction, Kind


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


def main_loop(code: Code) -> LoopBody | None:
    """Of the innermost loops that multiply, the one that does most a turn; without any, the whole kernel."""
    instructions = code.instructions
    loops = [
        (each.target, last)
        for last, each in enumerate(instructions)
        if each.target is not None
        and _multiplies(instructions[each.target : last])
        and _is_cycle(instructions, each.target, last)
    ]
    innermost = [
        instructions[first : last + 1]
        for first, last in loops
        if not any(first <= other[0] and other[1] <= last and other != (first, last) for other in loops)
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
