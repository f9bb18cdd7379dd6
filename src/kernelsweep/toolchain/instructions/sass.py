"""Reads a SASS kernel, as `gpu_listing.sass_listing` writes it."""

import re

from kernelsweep.toolchain.instructions.code import Code, Instruction, Kind

Line = tuple[int, str, str, str]  # address, guard, opcode, operands

_LINE = re.compile(r"^/\*([0-9a-f]+)\*/\s+(@!?U?P\w+\s+)?([A-Z][\w.]*)(.*);", re.MULTILINE)
_KINDS = (
    (re.compile(r"BRA|BRXU?|JMP|JMXU?"), Kind.BRANCH),
    (re.compile(r"EXIT|RET"), Kind.EXIT),
    (re.compile(r"U?LD[A-Z]*|ST[GLS]?|ATOM[GS]?|REDG?"), Kind.MEMORY),
    (re.compile(r"NOP|BSSY|BSYNC|BREAK|BMOV|BAR|WARPSYNC|YIELD|DEPBAR|MEMBAR|ERRBAR|CALL"), Kind.OTHER),
    (re.compile(r"F(?!LO)\w+|[DH]\w+|MUFU"), Kind.FLOAT),
)
# `BRA P1, 0x80` is conditional as well; PT is the predicate that is always true.
_PREDICATE_OPERAND = re.compile(r"\bU?P\d")


def _words(opcode: str) -> int:
    """The 32-bit words that a load or store moves."""
    bits = re.search(r"\.(64|128|256)\b", opcode)
    return int(bits[1]) // 32 if bits else 1


def _target(opcode: str, operands: str) -> int | None:
    address = re.search(r"0x([0-9a-f]+) *$", operands)
    return int(address[1], 16) if address and opcode.split(".")[0] == "BRA" else None


def _kind(name: str) -> Kind:
    return next((kind for names, kind in _KINDS if names.fullmatch(name)), Kind.INTEGER)


def _loads_a_pointer(lines: list[Line], index: int) -> bool:
    """A pointer is as wide as two floats, but the next to name its register is no float instruction."""
    _, _, opcode, operands = lines[index]
    if not opcode.startswith("LD") or _words(opcode) != 2:
        return False
    register = re.compile(rf"\b{re.escape(operands.split(',')[0].strip())}\b")
    user = next((line[2] for line in lines[index + 1 :] if register.search(line[3])), "")
    return _kind(user.split(".")[0]) is not Kind.FLOAT


def _instruction(lines: list[Line], index: int, index_at: dict[int | None, int]) -> Instruction:
    _, guard, opcode, operands = lines[index]
    name = opcode.split(".")[0]
    kind = _kind(name)
    moves_data = name in ("LDG", "STG", "LD", "ST") and not _loads_a_pointer(lines, index)
    return Instruction(
        kind,
        conditional=bool(guard or (kind is Kind.BRANCH and _PREDICATE_OPERAND.search(operands))),
        target=index_at.get(_target(opcode, operands)),
        selects=name in ("SEL", "FSEL", "USEL"),
        multiplies=int(name in ("FFMA", "FMUL", "DFMA", "DMUL")),
        fused=name in ("FFMA", "DFMA"),
        lanes=_words(opcode) if moves_data else 0,
        vector_bits=32 * _words(opcode) if moves_data or name == "LDGSTS" else 0,
    )


def read(listing: str) -> Code:
    lines = [(int(at, 16), guard, opcode, rest) for at, guard, opcode, rest in _LINE.findall(listing)]
    step = lines[1][0] - lines[0][0]
    # The assembler ends each kernel with a branch to itself and padding, which never run.
    while lines[-1][2] == "NOP" or _target(*lines[-1][2:]) == lines[-1][0]:
        lines.pop()
    index_at: dict[int | None, int] = {line[0]: index for index, line in enumerate(lines)}
    registers = re.search(r"\bREG:(\d+)", listing)
    return Code(
        [_instruction(lines, index, index_at) for index in range(len(lines))],
        size_bytes=lines[-1][0] + step,
        registers=int(registers[1]) if registers else None,
        spill_bytes=sum(4 * _words(opcode) for _, _, opcode, _ in lines if opcode.startswith("STL")),
    )
