"""Reads a PTX kernel."""

import re

from kernelsweep.toolchain.instructions.code import Code, Instruction, Kind

_LABEL = re.compile(r"([\w$]+):")
_STATEMENT = re.compile(r"(@!?%\w+\s+)?([a-z][\w.:]*)(?:\s+(.*))?;")
_REGISTER = re.compile(r"%[a-z]+\d+\b")
_KINDS = {
    **dict.fromkeys(("bra", "brx"), Kind.BRANCH),
    **dict.fromkeys(("ret", "exit"), Kind.EXIT),
    **dict.fromkeys(("ld", "st", "ldu", "atom", "red"), Kind.MEMORY),
}


def _instruction(guard: str, opcode: str, target: int | None) -> Instruction:
    name, *modifiers = opcode.split(".")
    kind = _KINDS.get(name, Kind.FLOAT if {"f32", "f64"} & set(modifiers) else Kind.INTEGER)
    multiplies = kind is Kind.FLOAT and name in ("mul", "fma", "mad")
    lanes = 0
    if kind is Kind.MEMORY and not {"param", "local", "shared", "const"} & set(modifiers):
        lanes = next((int(each[1:]) for each in modifiers if each in ("v2", "v4", "v8")), 1)
    return Instruction(
        kind,
        conditional=bool(guard),
        target=target if name == "bra" else None,
        selects=name in ("selp", "slct"),
        multiplies=int(multiplies),
        fused=multiplies and name != "mul",
        lanes=lanes,
    )


def read(listing: str) -> Code:
    labels: dict[str, int] = {}
    statements: list[tuple[str, ...]] = []
    for line in listing.splitlines():
        text = line.partition("//")[0].strip()
        if label := _LABEL.match(text):
            labels[label[1]] = len(statements)
        elif statement := _STATEMENT.fullmatch(text):
            statements.append(statement.groups(""))
    return Code(
        [_instruction(guard, opcode, labels.get(operands)) for guard, opcode, operands in statements],
        registers=len(set(_REGISTER.findall(listing))),
    )
