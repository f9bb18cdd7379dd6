"""Keeps what was typed from YAML's guesses, by which `1.10` is 1.1, `010` is 8 and `no` is false.

Hydra's own parser of overrides would not help: it too reads `1.10` as a number, and it refuses `2^20`.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from kernelsweep.core.errors import UserError

# Their values are names, or get their type later.
_NAMES = re.compile(
    r"(run|sweep|imports|pack|algorithms|cases|axes|toolchains|subjects|baselines|headline"
    r"|spot_checks\.algorithms"
    r"|figures\.(font|algorithms|labels|style))(\..*)?"
)
_NEVER_NULL = re.compile(r"run|figures\.labels\..*")
_TEXT, _FLOAT = "tag:yaml.org,2002:str", "tag:yaml.org,2002:float"
_POWER_OF_TEN = re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+")  # YAML would take 1e6 for a text
_KEPT = re.compile(r"[-+]?(\d+|0x[0-9a-fA-F]+)|true|false")


def refuse_ambiguous(text: str) -> None:
    if re.match(r"[-+]?0_?\d", text):
        raise ValueError(
            f"'{text}' starts with 0, so it is ambiguous; leave out leading zeros, "
            "and write 1024 and not 1,024, since a comma starts the next value"
        )


def _is_misread(node: yaml.ScalarNode, key: str, in_list: bool) -> bool:
    """Where a number or a truth value is wanted, the schema reads a text as one."""
    text, kind, is_name = node.value, node.tag.rpartition(":")[2], bool(_NAMES.fullmatch(key))
    if kind == "null":
        return bool(text) and (bool(_NEVER_NULL.fullmatch(key)) or (is_name and in_list))
    if is_name:
        return True
    if text.lstrip("+-").replace("_", "").isdecimal():
        try:
            refuse_ambiguous(text)
        except ValueError as error:
            raise UserError(f"config key {key}: {error}") from None
    if kind == "float":
        return str(yaml.safe_load(text)) != text
    return not _KEPT.fullmatch(text)


def _retag_keys(node: yaml.MappingNode) -> None:
    seen = set()
    for name, _ in node.value:
        if isinstance(name, yaml.ScalarNode) and not name.tag.endswith(":merge"):
            if name.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"found the key '{name.value}' twice", name.start_mark)
            seen.add(name.value)
            name.tag = _TEXT


def _retag(node: yaml.Node, key: str, above: tuple[yaml.Node, ...] = ()) -> None:
    if node in above:
        raise yaml.MarkedYAMLError(None, None, "found an alias within its own anchor", node.start_mark)
    if isinstance(node, yaml.MappingNode):
        _retag_keys(node)
        for name, value in node.value:
            _retag(value, f"{key}.{name.value}".lstrip(".").lower(), (*above, node))
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _retag(item, key, (*above, node))
    elif isinstance(node, yaml.ScalarNode) and not node.style:
        in_list = bool(above) and isinstance(above[-1], yaml.SequenceNode)
        if _POWER_OF_TEN.fullmatch(node.value) and not _NAMES.fullmatch(key):
            node.tag = _FLOAT
        elif _is_misread(node, key, in_list):
            node.tag = _TEXT


def read_value(key: str, source: str | bytes) -> Any:
    """`source` is YAML, as a text or as a file's bytes. `key` is the config key of all of it."""
    node = yaml.compose(source, yaml.SafeLoader)
    if node is None:
        return None
    _retag(node, key)
    return yaml.constructor.SafeConstructor().construct_document(node)


def read_file(path: Path, key: str = "") -> dict[str, Any]:
    """A file of config keys. `key` is that of the section that the whole file fills."""
    try:
        keys = read_value(key, path.read_bytes())
    except yaml.MarkedYAMLError as error:
        raise UserError(f"{path}{_place_and_cause(error)}") from error
    except yaml.reader.ReaderError as error:
        raise UserError(
            f"{path} is no text in UTF-8, or in UTF-16 with a byte-order mark: "
            f"{error.reason} at byte {error.position}. Save it as UTF-8"
        ) from error
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    if keys is not None and not isinstance(keys, dict):
        raise UserError(f"{path} holds no keys; its lines have the form `key: value`")
    return keys or {}


def _place_and_cause(error: yaml.MarkedYAMLError) -> str:
    mark, cause = error.problem_mark, str(error.problem)
    if r"'\t'" in cause:
        cause = "found a tab, where YAML takes only spaces"
    elif mark and ":\N{NO-BREAK SPACE}" in (mark.buffer or ""):
        cause += "; a colon is followed by a no-break space, where YAML takes only a plain one"
    elif error.context and error.context_mark:
        cause += f", {error.context} from line {error.context_mark.line + 1}"
    place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
    return f"{place}: {cause}"


def _restored(value: Any, guessed: Any, typed: Any) -> Any:
    """What something else has changed since stays as it is."""
    if not (isinstance(value, Mapping) and isinstance(guessed, Mapping)):
        return typed if value == guessed else value
    result = dict(value)
    for (key, old), (name, new) in zip(guessed.items(), typed.items(), strict=False):
        if key in result:
            result[name] = _restored(result.pop(key) if key != name else result[key], old, new)
    return result


def as_typed(options: Mapping[str, Any], files: Iterable[Path], words: Iterable[str]) -> dict[str, Any]:
    """Snakemake's `config` without its guesses, from its `--configfile`s and the words of `--config`."""
    options = dict(options)
    for path in files:
        try:
            guessed = yaml.safe_load(path.read_bytes())
        except yaml.YAMLError:
            continue  # JSON, which says what is text
        options = _restored(options, guessed, read_file(path))
    for key, _, text in (word.partition("=") for word in words):
        if key == "hydra" and isinstance(options.get(key), Mapping | list):
            options[key] = text
        elif isinstance(options.get(key), int | float):
            options[key] = read_value(key.lower(), text)
    return options
