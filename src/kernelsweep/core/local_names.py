"""Shards get published and folders get moved, so what is stored names no local folder, login or host."""

import getpass
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast

from kernelsweep.core.files import PACKAGE, home

Value = TypeVar("Value")

_PROJECT = "<project>"
_SHARED_FOLDERS = ("/", "/usr", "/usr/local")
# Such a login or host name tells nothing, and in a sentence it is more likely the plain word.
_PLAIN_WORDS = ("root", "user", "admin", "test", "runner", "ubuntu", "debian", "localhost", "node", "host")
_SHORTEST_TELLING_NAME = 4
_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)?|_PIN|_PAT|CREDENTIALS?)(?:_|$)")
CREDENTIALS_IN_URL = re.compile(r"(?<=://)[^/@\s]+@")
# A path starts a text, or follows a separator or an option such as -I.
_PATH_START = r"((?<![\w./~>-])(?:-[A-Za-z]+)?)"


def repository_of(folder: Path) -> Path | None:
    """The top of the git checkout. One that holds the whole home folder is no project."""
    for top in (folder, *folder.parents):
        if (top / ".git").exists():
            return None if top != folder and Path.home().is_relative_to(top) else top
    return None


def is_telling(word: str) -> bool:
    """Whether a login or a host's name is unlikely to stand in a text for anything else."""
    return word not in _PLAIN_WORDS and (len(word) >= _SHORTEST_TELLING_NAME or not word.isalpha())


def _as_word(name: str) -> str:
    return rf"(?<![^\W_]){re.escape(name)}(?![^\W_]|>)"


def _without_credentials(text: str) -> str:
    """An error may quote a URL with its password, or the value of a variable such as `API_TOKEN`."""
    if not text:
        return text
    secrets = {value: name for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)}
    for value in sorted(secrets, key=len, reverse=True):
        if len(value) >= _SHORTEST_TELLING_NAME and value.lower() not in ("true", "false"):
            text = re.sub(_as_word(value), f"<{secrets[value]}>", text)
    return CREDENTIALS_IN_URL.sub("", text)


class LocalNames:
    """Paths in the project are relative to the working copy. Other local folders have a short name."""

    def __init__(self, working_copy: Path) -> None:
        self.working_copy = working_copy.resolve()
        self.project = repository_of(self.working_copy) or self.working_copy
        named = {
            "~": Path.home(),
            "<base-python>": Path(sys.base_prefix),
            "<python>": Path(sys.prefix),
            "<cwd>": Path.cwd(),
            "<kernelsweep>": PACKAGE,
        }
        self._folders = {
            name: str(folder) for name, folder in (named | {_PROJECT: self.working_copy}).items()
        }
        names = {str(form): name for name, folder in named.items() for form in (folder, folder.resolve())}
        names |= {str(self.project): "", str(self.working_copy): ""}
        longest_first = sorted(names.keys() - {*_SHARED_FOLDERS}, key=len, reverse=True)
        self._names = {folder: names[folder] for folder in longest_first}
        self.words = {"<host>": os.uname().nodename, "<short-host>": os.uname().nodename.partition(".")[0]}
        with suppress(KeyError, OSError):  # a container's user may have no name
            self.words["<user>"] = getpass.getuser()
        self._patterns = {name: re.compile(_as_word(word)) for name, word in self.words.items() if word}
        folders = "|".join(map(re.escape, longest_first))
        self._path_in_text = re.compile(rf"{_PATH_START}((?:{folders})(?![\w.-])|(?=/))([^\s:,;'\"]*)")
        short_names = "|".join(map(re.escape, self._folders))
        self._name_in_text = re.compile(rf"{_PATH_START}({short_names})(?=/)")

    def _without_words(self, text: str) -> str:
        for name, pattern in self._patterns.items():
            text = pattern.sub(name, text)
        return text

    def _with_words(self, text: str) -> str:
        for name, word in self.words.items():
            text = text.replace(name, word)
        return text

    def portable(self, path: str) -> str:
        """`path` is absolute. `local` gives it back."""
        for folder, name in self._names.items():
            if path == folder or path.startswith(f"{folder}/"):
                if name:
                    return name + self._without_words(path.removeprefix(folder))
                relative = os.path.relpath(path, self.working_copy)
                return f"./{relative}" if relative.startswith(("~", "<")) else relative
        return self._without_words(path)

    def local(self, name: str) -> str:
        if is_in_project(name):
            return os.path.normpath(f"{self.working_copy}/{name}")
        start, slash, rest = name.partition("/")
        return self._folders.get(start, "") + self._with_words(slash + rest)

    def _shortened(self, found: re.Match[str]) -> str:
        name = self.portable(found[2] + found[3])
        if is_in_project(name):
            name = f"{_PROJECT}/{name}"
        return found[1] + (name if "/" in name else f"{name}/")

    def scrub(self, text: str) -> str:
        """`restore` gives the text back."""
        if "/" in text:
            text = self._path_in_text.sub(self._shortened, text)
        if "@" in text:
            text = re.sub(r"[\w.-]+@[\w.-]+", lambda found: self._without_words(found[0]), text)
        return text

    def scrub_message(self, text: str) -> str:
        """Also without credentials, or a login or host that stands alone. That would spoil a setting."""
        text = self.scrub(_without_credentials(text)).replace(f"{_PROJECT}/", "")
        for name, pattern in self._patterns.items():
            if is_telling(self.words[name]):
                text = pattern.sub(name, text)
        return text

    def restore(self, text: str) -> str:
        return self._with_words(
            self._name_in_text.sub(lambda found: found[1] + self._folders[found[2]], text)
        )


def is_in_project(name: str) -> bool:
    return not name.startswith(("/", "~", "<"))


@lru_cache(maxsize=8)
def _local_names(working_copy: Path, *_situation: str | None) -> LocalNames:
    return LocalNames(working_copy)


def local_names(working_copy: Path | None = None) -> LocalNames:
    situation = map(os.environ.get, ("HOME", "LOGNAME", "USER"))
    return _local_names(working_copy or home(), os.getcwd(), *situation)  # noqa: PTH109


def _with_texts(value: Value, change: Callable[[str], str]) -> Value:
    if isinstance(value, str):
        return cast(Value, change(value))
    if isinstance(value, dict):
        return cast(Value, {key: _with_texts(item, change) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return cast(Value, [_with_texts(item, change) for item in value])
    return value


def without_local_paths(value: Value) -> Value:
    """A text, or all texts in a JSON value."""
    return _with_texts(value, local_names().scrub)


def with_local_paths(value: Value) -> Value:
    """Settings that `without_local_paths` stored, as they apply on this machine."""
    return _with_texts(value, local_names().restore)
