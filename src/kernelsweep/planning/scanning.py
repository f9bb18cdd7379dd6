"""Reads one source file: a digest of what it does, and the modules, files and variables that it names."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kernelsweep.core.files import digest, file_digest

_C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".cl", ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl")
_C_INCLUDE = re.compile(r"""^\s*#\s*(?:include(?:_next)?|embed)\s*["<]([^">\n]+)""", re.MULTILINE)
_C_TEXT = re.compile(r'"([^"\n]+)"')
_C_VARIABLE = re.compile(r'getenv\s*\(\s*"(\w+)"')
_FILE_NAME = re.compile(r"[\w./*~ +-]{1,200}\.[A-Za-z]\w{0,7}")
_IMPORTERS, _READS_ENVIRONMENT = ("import_module", "__import__"), ("environ.get", "getenv")


@dataclass(frozen=True)
class Scan:
    digest: str
    imports: list[str] = field(default_factory=list)  # dotted; a relative one starts with its dots
    includes: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # texts that look like a file's name, or a glob
    variables: list[str] = field(default_factory=list)


def _is_remark(node: Any) -> bool:
    """A docstring or another text that stands alone, or the `pass` that takes one's place."""
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _meaning(node: Any) -> Any:
    """Unlike `ast.dump` it is the same in every version of Python, so an archive verifies under another."""
    if isinstance(node, list):
        return [_meaning(item) for item in node if not _is_remark(item)]
    if not isinstance(node, ast.AST):
        return None if node is None else ascii(node)
    if isinstance(node, ast.JoinedStr):
        return ["f", *(_meaning(part) for part in node.values if _text(part) != "")]
    parts = {name: _meaning(value) for name, value in ast.iter_fields(node) if name != "type_ignores"}
    return [type(node).__name__, {name: part for name, part in parts.items() if part}]


def _nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Those that can run."""
    yield node
    for_types = isinstance(node, ast.If) and ast.unparse(node.test) in (
        "TYPE_CHECKING",
        "typing.TYPE_CHECKING",
    )
    for child in node.orelse if for_types and isinstance(node, ast.If) else ast.iter_child_nodes(node):
        if not _is_remark(child):
            yield from _nodes(child)


def _text(node: ast.AST) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _first_text(node: ast.AST, functions: tuple[str, ...]) -> str | None:
    is_call = isinstance(node, ast.Call) and node.args and ast.unparse(node.func).endswith(functions)
    return _text(node.args[0]) if is_call and isinstance(node, ast.Call) else None


def _imports(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        start = "." * node.level + (f"{node.module}." if node.module else "")
        return [start + alias.name for alias in node.names]
    return [name] if (name := _first_text(node, _IMPORTERS)) else []


def _path_text(node: ast.AST) -> str:
    """A text, an f-string as a glob, or the texts at the end of `folder / "data" / "table.npy"`."""
    if isinstance(node, ast.JoinedStr):
        return re.sub(r"\*+", "*", "".join(_text(part) or "*" for part in node.values)).removeprefix("*/")
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return "/".join(filter(None, map(_path_text, (node.left, node.right))))
    return _text(node) or ""


def _variable(node: ast.AST) -> str | None:
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        return _text(node.slice) if ast.unparse(node.value).endswith("environ") else None
    if isinstance(node, ast.Compare) and ast.unparse(node.comparators[0]).endswith("environ"):
        return _text(node.left)
    return _first_text(node, _READS_ENVIRONMENT)


def _scan_python(content: bytes) -> Scan:
    tree = ast.parse(content)
    nodes = list(_nodes(tree))
    return Scan(
        digest(_meaning(tree)),
        imports=sorted({name for node in nodes for name in _imports(node)}),
        names=sorted(set(filter(_FILE_NAME.fullmatch, map(_path_text, nodes)))),
        variables=sorted({name for name in map(_variable, nodes) if name}),
    )


def scan(path: Path, *, included: bool = False) -> Scan:
    """`included` says that C code includes the file, whatever its name."""
    if path.suffix == ".py":
        with suppress(SyntaxError, ValueError, RecursionError):  # the cell that imports it will say so
            return _scan_python(path.read_bytes())
    elif included or path.suffix in _C_SUFFIXES:
        text = path.read_text("utf-8-sig", "replace")
        code = re.sub(r"//[^\n\"]*$|/\*[^\"]*?\*/", "", text, flags=re.MULTILINE)
        names = sorted(set(filter(_FILE_NAME.fullmatch, _C_TEXT.findall(code))))
        return Scan(file_digest(path), [], _C_INCLUDE.findall(code), names, _C_VARIABLE.findall(code))
    return Scan(file_digest(path))
