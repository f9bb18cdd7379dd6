"""Converts a working copy of 0.1.0, which had its own copy of the rules, and keeps what the user added."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from kernelsweep.core.files import digest, file_digest, write_atomically

_FIRST_RULE_FILE = "workflow/rules/common.smk"
_INCLUDE = re.compile(r"""^include:\s*["'](?:\./)?(workflow/rules/\w+\.smk)["'].*\n*""", re.MULTILINE)
_START_OF_STATEMENT = re.compile(r"^(?=[^\s)\]}])", re.MULTILINE)
_HEADER = """from kernelsweep.workflow import open_sweep

sweep = open_sweep(workflow, config)


include: sweep.rules


"""
_OWN_SCRIPTS = 'SCRIPTS = WORKING_COPY / "workflow" / "scripts"\n\n\n'


def _statements(text: str) -> list[str]:
    """Each unindented line with the lines that belong to it."""
    return [statement for statement in _START_OF_STATEMENT.split(text) if statement.strip()]


def _fingerprint(statement: str) -> tuple[str, str]:
    """Its first line, and a digest that ignores layout."""
    return statement.splitlines()[0].strip(), digest(statement.split())


def _without_ours(text: str, shipped: Mapping[str, str]) -> tuple[str, list[str]]:
    """What the user added, and the first lines of our statements that the user changed.

    Those become comments, since Snakemake allows no second rule of a name.
    """
    kept, changed = [], []
    for statement in _statements(text):
        first_line, content = _fingerprint(statement)
        if first_line not in shipped:
            kept.append(statement)
        elif content != shipped[first_line]:
            kept.append(re.sub(r"^(?=.)", "# ", statement, flags=re.MULTILINE))
            changed.append(first_line)
    return "".join(kept), changed


def _rewrite(path: Path, text: str) -> None:
    backup = path.with_name(f"{path.name}.orig")
    while backup.exists():
        backup = backup.with_name(f"{backup.name}.orig")
    shutil.copy(path, backup)
    write_atomically(path, text)


def keep_own_rules(
    folder: Path, digests: Mapping[str, str], statements: Mapping[str, Mapping[str, str]]
) -> dict[str, str]:
    """Each file that was converted, with what became of it. The other arguments describe 0.1.0's files."""
    snakefile = (folder / "Snakefile").read_text("utf-8-sig")
    if _FIRST_RULE_FILE not in _INCLUDE.findall(snakefile) or "open_sweep" in snakefile:
        return {}
    converted, own_texts = {}, [snakefile]
    for path in sorted(folder.glob("workflow/rules/*.smk")):
        name, text = str(path.relative_to(folder)), path.read_text("utf-8-sig")
        if name in statements and file_digest(path) != digests[name]:
            text, changed = _without_ours(text, statements[name])
            _rewrite(path, text)
            converted[name] = "it now holds only what you added; the old file is beside it, as .orig"
            for first_line in changed:
                converted[name] += f"\n  Your change to `{first_line}` is now a comment, and has no effect."
        if name in converted or name not in statements:
            own_texts.append(text)
    header = _HEADER + _OWN_SCRIPTS if any("SCRIPTS" in text for text in own_texts) else _HEADER

    def replaced(include: re.Match[str]) -> str:
        is_own = include[1] in converted or include[1] not in statements
        kept = include[0] if is_own else ""
        return header + kept if include[1] == _FIRST_RULE_FILE else kept

    is_edited = file_digest(folder / "Snakefile") != digests["Snakefile"]
    if is_edited or converted:
        _rewrite(folder / "Snakefile", _INCLUDE.sub(replaced, snakefile).rstrip() + "\n")
        converted["Snakefile"] = (
            "it takes our rules from the package, and keeps yours; the old one is Snakefile.orig"
        )
    return converted
