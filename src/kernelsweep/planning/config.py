"""Composes the config with Hydra, applies the user's overrides and validates the result."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError, create_model

from kernelsweep.core.errors import UserError, unknown_name
from kernelsweep.core.figure_settings import FIGURES
from kernelsweep.core.files import CONFIG
from kernelsweep.core.study import Study
from kernelsweep.planning.figures import expand_preset
from kernelsweep.planning.schema import Config, Figures, SpotChecks, Values, one_of
from kernelsweep.planning.typed import quoted, read_value

ARCHIVED_SWEEP = "archived"
_FORM = "--config sweep=smoke hydra='algorithms=[saxpy] sizes.saxpy=[2^20]'"
_KEY = re.compile(r"\s*\+{0,2}([\w.-]+)=")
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


def _split_overrides(text: str) -> dict[str, str]:
    overrides, rest = {}, text.strip()
    while rest:
        key = _KEY.match(rest)
        if not key or (length := _value_length(rest[key.end() :])) is None:
            raise UserError(f"cannot read the override '{rest.strip()}'; the form is {_FORM}")
        end = key.end() + length
        overrides[key[1].lower()], rest = rest[key.end() : end], rest[end:]
    return overrides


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
def _as_utf8(folder: Path) -> Iterator[str]:
    """A copy that Hydra can read: Windows saves text with a byte-order mark, or as UTF-16."""
    with tempfile.TemporaryDirectory() as copy:
        for path in folder.rglob("*.yaml"):
            content = path.read_bytes()
            target = Path(copy, path.relative_to(folder))
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                group = "" if path.parent.name == "sweep" or path.parent == folder else path.parent.name
                text = quoted(content.decode(json.detect_encoding(content)), group)
            except (UnicodeDecodeError, yaml.YAMLError) as error:
                cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
                raise UserError(f"{path} is not valid YAML in UTF-8 or UTF-16: {cause}") from error
            except UserError as error:
                raise UserError(f"{path}: {error}") from error
            target.write_text(text, encoding="utf-8")
        yield copy


def _flattened(tree: Mapping[str, Any], start: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping) and value:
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
    if first["type"] not in ("value_error", "missing"):
        message += f", not {first['input']!r}"
    return UserError(f"config{' key ' + key if key else ''}: {message}")


def figure_settings(recorded: Mapping[str, Any], typed: Iterable[str]) -> dict[str, Any]:
    """A run's `figures` section after overrides, each of the form `key=value`."""
    overrides = {key.lstrip("+").lower(): text for key, _, text in (each.partition("=") for each in typed)}
    for key in (key for key in overrides if key.partition(".")[0] != FIGURES):
        raise UserError(f"config key {key}: only the keys of `figures` can change without measuring")
    try:
        merged = DictConfig({FIGURES: dict(recorded)})
        for key, value in _preset_first(
            {key: read_value(key, text) for key, text in overrides.items()}
        ).items():
            OmegaConf.update(merged, key, value, force_add=True)
        return Figures.model_validate(_lower_keys(OmegaConf.to_container(merged))[FIGURES]).model_dump()
    except ValidationError as error:
        raise _refusal(error, FIGURES) from error
    except (OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        raise UserError(f"config key {FIGURES}: {' '.join(str(error).split())}") from error


def _compose(folder: Path, sweep: str, overrides: dict[str, Any]) -> dict[str, Any]:
    groups = {
        key: value
        for key, value in overrides.items()
        if (folder / key).is_dir() and not isinstance(value, dict)
    }
    choices = [f"{group}='{_group_choice(folder, group, str(name))}'" for group, name in groups.items()]
    with _as_utf8(folder) as readable, initialize_config_dir(readable, version_base="1.3"):
        composed = compose("config", [f"sweep@_global_='{sweep}'", *choices])
    merged = DictConfig(_preset_first({"run": sweep} | _lower_keys(OmegaConf.to_container(composed))))
    for key, value in _preset_first(overrides).items():
        if key not in groups:
            # An empty section would merge as nothing, but is meant to drop the sweep's.
            OmegaConf.update(merged, key, value, force_add=True, merge=(key, value) != ("toolchains", {}))
            # An axis that the user names is run in full.
            if key in SpotChecks.model_fields and f"spot_checks.{key}" not in overrides:
                OmegaConf.update(merged, f"spot_checks.{key}", [])
    return _lower_keys(OmegaConf.to_container(merged, resolve=True))


def _validate(values: dict[str, Any], studies: Mapping[str, Study]) -> Config:
    sections: dict[str, Any] = {
        name: (study.settings, {}) for name, study in studies.items() if study.settings
    }
    for name in sections.keys() & Config.model_fields.keys():
        raise UserError(f"the study '{name}' has the name of a config key, so it needs another")
    sections["studies"] = (Values[Annotated[str, one_of("study", ["all", *studies])]], ...)
    values = {key: value for key, value in values.items() if value != {}}
    try:
        return create_model("FullConfig", __base__=Config, **sections).model_validate(values)
    except ValidationError as error:
        raise _refusal(error) from error


def load_config(options: Mapping[str, Any], studies: Mapping[str, Study], folder: Path = CONFIG) -> Config:
    """`options` is Snakemake's `config`: the sweep's name, ordinary keys, and last a string of overrides."""
    if not (folder / "config.yaml").exists():
        raise UserError(
            f"there is no {folder}/config.yaml here; `kernelsweep init DIR` lays out a working copy"
        )
    overrides = dict(_flattened(options))
    typed = _split_overrides(str(overrides.pop("hydra", None) or ""))
    # In an unpacked archive, a bare `all` is the archived run.
    usual = ARCHIVED_SWEEP if (folder / "sweep" / f"{ARCHIVED_SWEEP}.yaml").exists() else "default"
    sweep = _group_choice(folder, "sweep", typed.pop("sweep", str(overrides.pop("sweep", usual))))
    try:
        overrides = {key: value for key, value in overrides.items() if key not in typed}
        overrides |= {
            key: text if (folder / key).is_dir() else read_value(key, text) for key, text in typed.items()
        }
        values = _compose(folder, sweep, overrides)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        raise UserError("config: " + " ".join(str(error).split("Config search path")[0].split())) from error
    return _validate(values, studies)
