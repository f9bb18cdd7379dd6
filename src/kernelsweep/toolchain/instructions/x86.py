"""Reads an x86-64 function in objdump's AT&T syntax, as `cpu_listing` writes it."""

import re

from kernelsweep.toolchain.instructions.code import Code, Instruction, Kind

HEADER = re.compile(r"# x86_64, (\d+) bytes")
_LINE = re.compile(
    r"^ *([0-9a-f]+):\s+(?:(?:cs|ds|data16|notrack|bnd|\{e?vex\}) +)*(\S+) *([^#<\n]*)", re.MULTILINE
)
_VECTOR = re.compile(r"%([xyz])mm(\d+)")
_VECTOR_BYTES = {"x": 16, "y": 32, "z": 64}
_STORE = re.compile(r"%[xyz]mm\d+,[^%]*\(")
_PRODUCT = re.compile(r"v?(mul|fn?m(?:add|sub)\d*)([sp])([sd])")
_SELECT = re.compile(r"set.*|v?p?blend[vm].*")
_VECTOR_COMPARE = re.compile(r"v?(?:pcmp(?:eq|gt)[bwdq]|cmp\w*[sp][sd])")
_PADDING = re.compile(r"nop.*|endbr64|vzeroupper|int3")
# Vector instructions that compute indices or work on integers.
_VECTOR_INTEGER = re.compile(r"v?p(?:add|sub|mul|s[lr][la]|and|or|cmp|extr|test).*|v?mov[dq]")
_PACKED_ARITHMETIC = re.compile(
    r"v?(?:add|sub|mul|div|min|max|r?sqrt|rcp|fn?m(?:add|sub))\w*p[sdh]|v?p(?:add|sub|mul|madd|min|max|dp|sad)\w*"
)
_PACKED_MOVE = re.compile(r"v?(?:mov(?:[au]p[sd]|dq[au]\d*|nt(?:p[sd]|dq))|p?(?:gather|scatter)\w+)")


def _works_on_all_lanes(name: str, operands: str) -> bool:
    """Scalar code also has packed instructions: it copies, clears and spills whole registers."""
    moves_data = _PACKED_MOVE.fullmatch(name) and re.search(r"\((?!%r(?:[sb]p|ip)\))", operands)
    return bool(moves_data or _PACKED_ARITHMETIC.fullmatch(name))


def _vector_bytes(operands: str) -> int:
    return max((_VECTOR_BYTES[width] for width, _ in _VECTOR.findall(operands)), default=0)


def _kind(name: str, operands: str) -> Kind:
    if name.startswith("j"):
        return Kind.BRANCH
    if name.startswith("ret"):
        return Kind.EXIT
    if _PADDING.fullmatch(name) or (name, operands) == ("xchg", "%ax,%ax"):
        return Kind.OTHER
    return Kind.FLOAT if _VECTOR.search(operands) and not _VECTOR_INTEGER.fullmatch(name) else Kind.INTEGER


def _selects(name: str, operands: str) -> bool:
    if "{%k" in operands:
        return "gather" not in name
    if _VECTOR_COMPARE.fullmatch(name):
        # Into a vector register it is a `setcc` for each lane, unless it compares a register with itself
        # to set every bit. Into a mask register it only sets flags.
        parts = operands.split(",")
        return bool(_VECTOR.fullmatch(parts[-1])) and parts[0] != parts[1]
    return bool(_SELECT.fullmatch(name))


def _instruction(name: str, operands: str, index_at: dict[str, int], xmm_bytes: int) -> Instruction:
    kind, lanes = _kind(name, operands), 0
    if product := _PRODUCT.fullmatch(name):
        used_bytes = xmm_bytes if _vector_bytes(operands) == 16 else _vector_bytes(operands)
        lanes = 1 if product[2] == "s" else used_bytes // (4 if product[3] == "s" else 8)
    return Instruction(
        kind,
        conditional=name.startswith(("j", "cmov")) and not name.startswith("jmp"),
        target=index_at.get(operands.removeprefix("0x")) if kind is Kind.BRANCH else None,
        selects=_selects(name, operands),
        multiplies=lanes,
        fused=bool(product) and "mul" not in name,
        lanes=lanes,
        vector_bits=8 * _vector_bytes(operands) if _works_on_all_lanes(name, operands) else 0,
    )


def _stored_bytes(name: str, operands: str) -> int:
    return {"ss": 4, "vd": 4, "sd": 8, "vq": 8}.get(name[-2:]) or (
        8 if "lp" in name else _vector_bytes(operands)
    )


def read(listing: str) -> Code:
    """Registers and spills are those of the vector registers, which hold all floats."""
    lines = [(at, name, operands.strip()) for at, name, operands in _LINE.findall(listing)]
    index_at = {at: index for index, (at, _, _) in enumerate(lines)}
    has_frame = any(line[1:] == ("mov", "%rsp,%rbp") for line in lines)
    stack = "%r[sb]p" if has_frame else "%rsp"
    stores = [(name, operands) for _, name, operands in lines if "mov" in name and _STORE.match(operands)]
    spills = [store for store in stores if re.search(rf"\({stack}\)", store[1])]
    # Two floats take an xmm register, like four. Only the width of the results tells them apart.
    widest = max((_stored_bytes(*store) for store in stores if store not in spills), default=0)
    xmm_bytes = 8 if widest == 8 else 16
    header = HEADER.match(listing)
    return Code(
        [_instruction(name, operands, index_at, xmm_bytes) for _, name, operands in lines],
        size_bytes=int(header[1]) if header else None,
        registers=len({number for _, number in _VECTOR.findall(listing)}),
        spill_bytes=sum(_stored_bytes(name, operands) for name, operands in spills),
    )
