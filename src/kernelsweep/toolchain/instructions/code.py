"""A kernel as a list of instructions, in terms that PTX, SASS and x86-64 share."""

from dataclasses import dataclass
from enum import Enum, auto


class Kind(Enum):
    BRANCH = auto()
    INTEGER = auto()
    FLOAT = auto()
    MEMORY = auto()
    EXIT = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Instruction:
    """`conditional` means under a predicate or, on a CPU, a condition code. `target` is an index."""

    kind: Kind
    conditional: bool = False
    target: int | None = None
    selects: bool = False  # turns a condition into a value, with no branch or predicate
    multiplies: int = 0  # float products, over all lanes
    fused: bool = False
    lanes: int = 0  # of a CPU's float product, or of a GPU's access to global memory
    vector_bits: int = 0  # of a CPU's work on a whole vector, or of a GPU's access to global memory


@dataclass(frozen=True)
class Code:
    """PTX has no size or spills, and its registers are virtual: the assembler decides those."""

    instructions: list[Instruction]
    size_bytes: int | None = None
    registers: int | None = None
    spill_bytes: int | None = None

    @property
    def branches(self) -> int:
        return sum(each.kind is Kind.BRANCH for each in self.instructions)

    @property
    def conditional_branches(self) -> int:
        return sum(each.kind is Kind.BRANCH and each.conditional for each in self.instructions)

    @property
    def predicated(self) -> int:
        """Instructions under a predicate, other than branches. On a CPU these are the conditional moves."""
        return sum(each.kind is not Kind.BRANCH and each.conditional for each in self.instructions)

    @property
    def selects(self) -> int:
        return sum(each.selects for each in self.instructions)
