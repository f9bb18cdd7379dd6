"""Decides which files may be published: the project's own, unless they are private or name their owner."""

import os
import re
import subprocess
import tempfile
from functools import cache, cached_property
from pathlib import Path

from kernelsweep.core.local_names import LocalNames, is_telling, repository_of

OUTSIDE = "it lies outside the project"
IGNORED = "git ignores it"
UNTRACKED = "git does not track it"
UNKNOWN = "git could not say whether it is ignored"
SYSTEM_FOLDERS = ("/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/")
# The start of a portable name that is no user's file.
INSTALLED = (*SYSTEM_FOLDERS, "<python>/", "<base-python>/", "<kernelsweep>/")
# A hook of git's sets these, and they would lead every command to the hook's repository.
GIT_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_LARGEST_GUESSABLE_BYTES = 2**16


def _git(folder: Path, *arguments: str) -> set[str]:
    """The names that it prints."""
    environment = {name: value for name, value in os.environ.items() if name not in GIT_VARIABLES}
    done = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True)
    if done.returncode > 1:  # 1 means that nothing is ignored
        raise OSError(done.stderr)
    return set(os.fsdecode(done.stdout).split("\0"))


def _ask(top: Path, *arguments: str) -> set[str]:
    """A folder that is no checkout may have a .gitignore all the same."""
    if (top / ".git").exists():
        return _git(top, *arguments)
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as empty:
        _git(top, "init", "--quiet", "--bare", "--template=", empty)
        return _git(top, f"--git-dir={empty}", "--work-tree=.", *arguments)


def _tracked(top: Path) -> set[str]:
    return _ask(top, "ls-files", "-z")


def _not_ignored(top: Path, scope: Path) -> set[str]:
    return _ask(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard", f":(literal){scope}")


def _ignores(top: Path, folder: Path) -> bool:
    return any(_ask(top, "check-ignore", "--", str(folder)))


class Privacy:
    """It asks git once for each folder at the top of the working copy, so make a new one for each plan."""

    def __init__(self, names: LocalNames) -> None:
        self._names, self._working_copy = names, names.working_copy
        self._tracked, self._not_ignored = cache(_tracked), cache(_not_ignored)
        self._ignores = cache(_ignores)

    @cached_property
    def _top(self) -> Path:
        """The checkout around the working copy, unless that ignores the whole working copy."""
        project = self._names.project
        if project != self._working_copy and _ignores(project, self._working_copy):
            return self._working_copy
        return project

    def _checkout_of(self, path: Path) -> Path:
        found = repository_of(path.parent)
        return found if found and found.is_relative_to(self._top) else self._top

    def _verdict_of_git(self, path: Path) -> str:
        if not path.is_relative_to(self._top):
            return OUTSIDE
        checkout = self._checkout_of(path)
        # A submodule is as private as its folder.
        if checkout != self._top and (of_folder := self._verdict_of_git(checkout)):
            return of_folder
        name = str(path.relative_to(checkout))
        if path.is_relative_to(self._working_copy):
            start = checkout if checkout.is_relative_to(self._working_copy) else self._working_copy
            parts = path.relative_to(start).parts
            if not any(part.startswith(".") for part in parts):
                if path.is_dir():
                    return IGNORED if self._ignores(checkout, path) else ""
                scope = (start / parts[0]).relative_to(checkout)
                return "" if name in self._not_ignored(checkout, scope) else IGNORED
        return "" if name in self._tracked(checkout) else UNTRACKED

    def why_private(self, path: Path) -> str:
        """Empty for a file of the project. A link counts as the file that it leads to.

        A hidden file, or one beside the working copy, belongs to the project only if git tracks it.
        """
        real = path.resolve()
        try:
            return self._verdict_of_git(real)
        except OSError:
            return UNKNOWN if real.is_relative_to(self._working_copy) else OUTSIDE

    def owner_named_in(self, content: bytes) -> str:
        """Why a file would tell whose it is, if so. Its digest is in shards, so it cannot be cleaned."""
        words, patterns = self._names.words, {}
        host, login = words["<short-host>"], words.get("<user>", "")
        if Path.home().name:
            patterns["the home folder"] = rf"(?<![\w.}}]){re.escape(str(Path.home()))}\b"
        if b"\0" not in content:  # binary data would hold a short word by chance
            before_host = r"\b" if is_telling(host) else r"\w@"
            patterns["the host's name"] = rf"{before_host}{re.escape(host)}\b"
            in_path = rf"|/{re.escape(login)}/" if is_telling(login) else ""
            patterns |= {"the login": rf"\b{re.escape(login)}@{in_path}"} if login else {}
        named = (what for what, pattern in patterns.items() if re.search(os.fsencode(pattern), content))
        return next((f"it holds {what}" for what in named), "")

    def needs_salt(self, path: Path) -> bool:
        """Whether a plain digest of this file would tell more than an archive does."""
        if self._names.portable(str(path)).startswith(INSTALLED):
            return False
        if self.why_private(path):
            return True
        is_small = path.stat().st_size <= _LARGEST_GUESSABLE_BYTES
        return is_small and bool(self.owner_named_in(path.read_bytes()))
