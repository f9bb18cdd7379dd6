"""Digests of what files do, taken again only when a file's size or times change."""

import ast
import hashlib
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from kernelsweep.core.files import NOTES, digest, file_digest, keep_note, read_cache

_NOTE, _MOST_NOTED = NOTES / "digests-1.json", 10_000
# Some file systems keep whole seconds, so a file this fresh may change again and keep its times.
_SETTLING_NS = 2_000_000_000


def is_remark(node: object) -> bool:
    """A docstring or another text that stands alone, or the `pass` that takes one's place."""
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _meaning(node: object) -> object:
    """Unlike `ast.dump` it is the same in every version of Python, so an archive verifies under another."""
    if isinstance(node, list):
        return [_meaning(item) for item in node if not is_remark(item)]
    if not isinstance(node, ast.AST):
        return None if node is None else ascii(node)
    if isinstance(node, ast.JoinedStr):
        parts = (part for part in node.values if not (isinstance(part, ast.Constant) and part.value == ""))
        return ["f", *map(_meaning, parts)]
    fields = {name: _meaning(value) for name, value in ast.iter_fields(node) if name != "type_ignores"}
    return [type(node).__name__, {name: field for name, field in fields.items() if field}]


def _code_digest(content: bytes) -> str:
    """Empty if it is no Python, which the cell that imports it will say."""
    try:
        return digest(_meaning(ast.parse(content)))
    except (SyntaxError, ValueError, RecursionError):
        return ""


def source_digest(path: Path, code_digest: Callable[[bytes], str] = _code_digest) -> str:
    """A Python file counts by its code, without comments and layout. Any other counts by its bytes."""
    if path.suffix == ".py" and (found := code_digest(path.read_bytes())):
        return found
    return file_digest(path)


def signature(facts: os.stat_result) -> str:
    return f"{facts.st_ino} {facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"


class Digests:
    """Remembers digests from run to run. Call `save` at the end."""

    def __init__(self) -> None:
        self._noted: dict[str, list[str]] = read_cache(_NOTE)
        self._new: dict[str, list[str]] = {}

    def remembered(self, path: str, state: str, changed_ns: int, take: Callable[[], str]) -> str:
        """What `take` gave when `path` last was in this state."""
        noted_state, noted_digest = self._noted.get(path, ("", ""))
        if noted_state == state:
            return noted_digest
        has_settled = changed_ns < time.time_ns() - _SETTLING_NS
        taken = take()
        if has_settled:
            self._noted[path] = self._new[path] = [state, taken]
        return taken

    def of_file(self, path: str, facts: os.stat_result) -> str:
        return self.remembered(
            path, signature(facts), facts.st_ctime_ns, lambda: source_digest(Path(path), self._of_code)
        )

    def _of_code(self, content: bytes) -> str:
        """Parsing is slow, and a copied or touched file has the bytes that it had before."""
        name = f"code {hashlib.sha256(content).hexdigest()}"
        return self.remembered(name, sys.version, 0, lambda: _code_digest(content))

    def save(self) -> None:
        if self._new:
            noted = read_cache(_NOTE) | self._new  # other workers write it too
            keep_note(_NOTE, dict(list(noted.items())[-_MOST_NOTED:]))
            self._new = {}
