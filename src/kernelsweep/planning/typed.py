"""Keeps what was typed from YAML's guesses, by which `1.10` is 1.1, `010` is 8 and `no` is false.

Hydra's own parser of overrides would not help: it too reads `1.10` as a number, and it refuses `2^20`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from kernelsweep.core.errors import UserError

# Their values are names, or get their type later.
_NAMES = re.compile(
    r"(run|sweep|imports|algorithms|cases|axes|toolchains|subjects|baselines|headline|spot_checks\.algorithms"
    r"|figures\.(font|algorithms|labels|style))(\..*)?"
)
_NEVER_NULL = re.compile(r"run|figures\.labels\..*")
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
    if not is_name and text.lstrip("+-").replace("_", "").isdecimal():
        try:
            refuse_ambiguous(text)
        except ValueError as error:
            raise UserError(f"config key {key}: {error}") from None
    if kind == "float" and not is_name:
        return str(yaml.safe_load(text)) != text
    # OmegaConf takes more for a number than YAML does, such as 1e6.
    return (kind != "str" or text[0].isdigit()) if is_name else kind != "str" and not _KEPT.fullmatch(text)


def _misread(node: yaml.Node | None, key: str, above: tuple[yaml.Node, ...] = ()) -> Iterator[yaml.Node]:
    if node is None or node in above:
        return
    if isinstance(node, yaml.MappingNode):
        for name, value in node.value:
            if not name.tag.endswith((":str", ":merge")) and isinstance(name, yaml.ScalarNode):
                yield name
            yield from _misread(value, f"{key}.{name.value}".lstrip(".").lower(), (*above, node))
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _misread(item, key, (*above, node))
    elif isinstance(node, yaml.ScalarNode) and not node.style:
        in_list = bool(above) and isinstance(above[-1], yaml.SequenceNode)
        if _is_misread(node, key, in_list):
            yield node


def quoted(text: str, key: str = "") -> str:
    """YAML with quotes around what it would misread. `key` is that of the whole text."""
    places = {
        (node.end_mark.index, node.value) for node in _misread(yaml.compose(text, yaml.SafeLoader), key)
    }
    for end, value in sorted(places, reverse=True):
        if value and text[:end].endswith(value):
            text = f"{text[: end - len(value)]}'{value.replace(chr(39), chr(39) * 2)}'{text[end:]}"
    return text


def read_value(key: str, text: str) -> Any:
    return yaml.safe_load(quoted(text, key))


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
            text = path.read_text("utf-8")
            options = _restored(options, yaml.safe_load(text), yaml.safe_load(quoted(text)))
        except yaml.YAMLError:
            continue  # JSON, which says what is text
    for key, _, text in (word.partition("=") for word in words):
        if key == "hydra" and isinstance(options.get(key), Mapping | list):
            options[key] = text
        elif isinstance(options.get(key), int | float):
            options[key] = read_value(key.lower(), text)
    return options
