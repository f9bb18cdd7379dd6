"""Composes the config with Hydra, applies the user's overrides and validates the result."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import yaml
from hydra import __version__ as hydra_version
from hydra import compose, initialize
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError, create_model

from kernelsweep.core.errors import UserError, unknown_name
from kernelsweep.core.figure_settings import FIGURES
from kernelsweep.core.files import CONFIG, NOTES, digest, file_digest, home, keep_note, read_cache
from kernelsweep.core.local_names import with_local_paths
from kernelsweep.planning.figures import expand_preset
from kernelsweep.planning.registry import all_studies
from kernelsweep.planning.schema import Config, Figures, SpotChecks, Values, one_of
from kernelsweep.planning.typed import read_file, read_value

ARCHIVED_SWEEP = "archived"
_FILES, _NOTE, _MOST_NOTED = "[!.]*.yaml", NOTES / "composed.json", 16
_FORM = "--config sweep=smoke hydra='algorithms=[saxpy] sizes.saxpy=[2^20]'"
_KEY = re.compile(r"\s*\+{0,2}(\w[\w.-]*)=")
# A dot within a key of these sections is part of the name.
_DOTTED_NAMES = ("figures.labels", "figures.style")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|.""", re.DOTALL)


def _value_length(text: str) -> int | None:
    """A value runs to the next space that is outside brackets and quotes. None if one is left open."""
    depth = 0
    for token in _TOKEN.finditer(text):
        if token[0].isspace() and depth == 0:
            return token.start()
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth < 0 or token[0] in ("'", '"'):
            return None
    return None if depth else len(text)


def _split_overrides(text: str) -> dict[str, str] | None:
    """None unless all of the text is of the form `KEY=VALUE KEY=VALUE`."""
    overrides, rest = {}, text.strip()
    while rest:
        key = _KEY.match(rest)
        if not key or (length := _value_length(rest[key.end() :])) is None:
            return None
        end = key.end() + length
        overrides[key[1].lower()], rest = rest[key.end() : end], rest[end:]
    return overrides


def _read_values(texts: Mapping[str, str]) -> dict[str, Any]:
    values = {}
    for key, text in texts.items():
        try:
            values[key] = read_value(key, text)
        except yaml.YAMLError as error:
            cause = " ".join(str(error).split())
            if "alias" in cause:
                cause = 'a value that starts with * needs quotes, as in ["*.log"], or ./ before it'
            raise UserError(f"cannot read the override '{key}={text}': {cause}") from error
    return values


def _parse_hydra(text: str) -> dict[str, Any]:
    """Snakemake's `--config hydra=...`, where only a space sets one override off from the next."""
    if text.startswith('{"') or text == "{}":  # from `kernelsweep run`, which has read the values already
        return json.loads(text)
    if (texts := _split_overrides(text)) is None:
        raise UserError(f"cannot read the overrides '{text.strip()}'; the form is {_FORM}")
    return _read_values(texts)


def parse_overrides(words: Iterable[str]) -> dict[str, Any]:
    """Config keys from a command's `KEY=VALUE` words. A value may hold spaces."""
    whole: list[str] = []
    for word in words:
        if whole and _value_length(whole[-1].replace(" ", "")) is None:
            whole[-1] += f" {word}"  # the shell has cut `[a, b]` in two
        else:
            whole.append(word)
    texts: dict[str, str] = {}
    for word in whole:
        if not (key := _KEY.match(word)):
            raise UserError(
                f"cannot read the override '{word}'; the form is KEY=VALUE, such as algorithms=[saxpy]"
            )
        texts |= _split_overrides(word) or {key[1].lower(): word[key.end() :]}
    return _read_values(texts)


def _group_choice(folder: Path, group: str, name: str) -> str:
    choices = {path.stem.lower(): path.stem for path in (folder / group).glob("*.yaml")}
    if name.lower() not in choices:
        raise UserError(unknown_name("sweep" if group == "sweep" else f"{group} preset", name, choices))
    return choices[name.lower()]


def _lower_keys(tree: Any) -> Any:
    """Lower-case the keys. Of two that differ only in case, the later came from the file that overrides."""
    if not isinstance(tree, dict):
        return tree
    lowered: dict[str, Any] = {}
    for key, value in tree.items():
        before, value = lowered.get(str(key).lower()), _lower_keys(value)
        both_sections = isinstance(before, dict) and isinstance(value, dict)
        lowered[str(key).lower()] = before | value if both_sections else value
    return lowered


@contextmanager
def _in_hydras_store(folder: Path) -> Iterator[None]:
    """Hydra would read the files only as UTF-8, and would take a name such as 1.10 for a number."""
    store = ConfigStore.instance()
    before = dict(store.repo)
    try:
        for path in folder.rglob(_FILES):
            group = "/".join(path.relative_to(folder).parts[:-1])
            section = "" if group == "sweep" else group
            store.store(path.name, read_file(path, section), group=group or None)
        with initialize(config_path=None, version_base="1.3"):
            yield
    finally:
        store.repo = before


def _flattened(tree: Mapping[str, Any], start: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping) and value and f"{start}{key}".lower() not in _DOTTED_NAMES:
            yield from _flattened(value, f"{start}{str(key).lower()}.")
        else:
            yield f"{start}{str(key).lower()}", value


def _preset_first(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A key of `figures` then changes the preset, wherever it was typed."""
    preset = {FIGURES: expand_preset(overrides[FIGURES])} if FIGURES in overrides else {}
    return preset | {key: value for key, value in overrides.items() if key != FIGURES}


def _refusal(error: ValidationError, *section: str) -> UserError:
    first = error.errors()[0]
    key = ".".join(part for part in (*section, *first["loc"]) if isinstance(part, str))
    message = first["msg"].removeprefix("Value error, ")
    if first["input"] is None and first["type"] != "value_error":
        message = "it has no value; give one, or leave the key out"
    elif first["type"] not in ("value_error", "missing"):
        message += f", not {first['input']!r}"
    return UserError(f"config{' key ' + key if key else ''}: {message}")


def figure_settings(recorded: Mapping[str, Any], typed: Iterable[str]) -> dict[str, Any]:
    """A run's `figures` section after overrides, each of the form `key=value`."""
    overrides = parse_overrides(typed)
    for key in overrides:
        if key.partition(".")[0] != FIGURES:
            raise UserError(f"config key {key}: only the keys of `figures` can change without measuring")
    try:
        merged = DictConfig({FIGURES: dict(recorded)})
        for key, value in _preset_first(overrides).items():
            OmegaConf.update(merged, key, value, force_add=True)
        return Figures.model_validate(_lower_keys(OmegaConf.to_container(merged))[FIGURES]).model_dump()
    except ValidationError as error:
        raise _refusal(error, FIGURES) from error
    except (OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        raise UserError(f"config key {FIGURES}: {' '.join(str(error).split())}") from error


def _composed_files(folder: Path, choices: list[str]) -> dict[str, Any]:
    """Hydra takes most of a small plan's time, so its answer is noted until a file changes."""
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob(_FILES)}
    readers = [file_digest(Path(__file__).with_name(name)) for name in ("config.py", "typed.py")]
    key, noted = digest([repr(sorted(files.items())), choices, readers, hydra_version]), read_cache(_NOTE)
    if key in noted:
        return noted[key]
    with _in_hydras_store(folder):
        composed = _lower_keys(OmegaConf.to_container(compose("config", choices)))
    # An interpolation may choose a file by an environment variable.
    if not any(b"$" in content for content in files.values()):
        with suppress(TypeError):  # a value that JSON lacks
            # A command that only reads the config, such as the gate, must not make the notes' folder.
            if NOTES.is_dir() and json.loads(json.dumps(composed)) == composed:
                keep_note(_NOTE, dict([*noted.items(), (key, composed)][-_MOST_NOTED:]))
    return composed


def _compose(folder: Path, sweep: str, overrides: dict[str, Any]) -> dict[str, Any]:
    groups = {
        key: value
        for key, value in overrides.items()
        if (folder / key).is_dir() and not isinstance(value, dict)
    }
    choices = [f"{group}='{_group_choice(folder, group, str(name))}'" for group, name in groups.items()]
    composed = _composed_files(folder, [f"sweep@_global_='{sweep}'", *choices])
    merged = DictConfig(_preset_first({"run": sweep} | composed))
    for key, value in _preset_first(overrides).items():
        if key not in groups:
            # An empty section would merge as nothing, but is meant to drop the sweep's.
            OmegaConf.update(merged, key, value, force_add=True, merge=(key, value) != ("toolchains", {}))
            # An axis that the user names is run in full.
            if key in SpotChecks.model_fields and f"spot_checks.{key}" not in overrides:
                OmegaConf.update(merged, f"spot_checks.{key}", [])
            # `dtypes` takes the place of `widths`, so the user's `widths` must undo a sweep's `dtypes`.
            if key == "widths" and "dtypes" not in overrides:
                OmegaConf.update(merged, "dtypes", [], force_add=True)
            if key == "dtypes" and value and "spot_checks.widths" not in overrides:
                OmegaConf.update(merged, "spot_checks.widths", [])
    return _lower_keys(OmegaConf.to_container(merged, resolve=True))


def _validate(values: dict[str, Any]) -> Config:
    studies = all_studies()
    sections: dict[str, Any] = {
        name: (study.settings, {}) for name, study in studies.items() if study.settings
    }
    if clashes := sections.keys() & Config.model_fields.keys():
        raise UserError(f"the study '{min(clashes)}' has the name of a config key, so it needs another")
    sections["studies"] = (Values[Annotated[str, one_of("study", ["all", *studies])]], ...)
    values = {key: value for key, value in values.items() if value != {}}
    try:
        return create_model("FullConfig", __base__=Config, **sections).model_validate(values)
    except ValidationError as error:
        raise _refusal(error) from error


def merge_layers(layers: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """By dotted key, in the order in which they apply."""
    merged: dict[str, Any] = {}
    for layer in layers:
        keys = dict(_flattened(layer))
        hydra = _parse_hydra(str(keys.pop("hydra", None) or ""))
        for key, value in (*keys.items(), *_flattened(hydra)):
            merged.pop(key, None)
            merged[key] = value
    return merged


def recorded_keys(config: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that plan a finished run's cells again, from the config in its manifest."""
    # Figures and imports decide no cell, and a manifest holds only the names of their files.
    keys = {key: value for key, value in config.items() if key != FIGURES}
    keys = with_local_paths(keys) | {"imports": []}
    if (home() / CONFIG / "sweep" / f"{config.get('run', '')}.yaml").is_file():
        keys["sweep"] = config["run"]
    return keys


def load_config(*layers: Mapping[str, Any], working_copy: Path | None = None) -> Config:
    """The working copy's config, with each layer of keys over those before it.

    The key `sweep` picks a sweep's file. As in Snakemake's `--config`, `hydra` is a text of further keys.
    """
    folder = (working_copy or home()) / CONFIG
    if not (folder / "config.yaml").exists():
        raise UserError(
            f"there is no {folder}/config.yaml here; `kernelsweep init DIR` lays out a working copy"
        )
    overrides = merge_layers(layers)
    # In an unpacked archive, a bare `all` is the archived run.
    usual = ARCHIVED_SWEEP if (folder / "sweep" / f"{ARCHIVED_SWEEP}.yaml").exists() else "default"
    sweep = _group_choice(folder, "sweep", str(overrides.pop("sweep", usual)))
    try:
        values = _compose(folder, sweep, overrides)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        raise UserError("config: " + " ".join(str(error).split("Config search path")[0].split())) from error
    return _validate(values)
