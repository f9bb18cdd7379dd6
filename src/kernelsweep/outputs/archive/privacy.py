"""Decides which files an archive may hold: the project's own, unless they are private or name their owner."""

import os
import re
import subprocess
import tempfile
from collections.abc import Collection
from pathlib import Path

from kernelsweep.core.local_names import is_telling, local_names, repository_of, without_local_paths

OUTSIDE = "it lies outside the project"
IGNORED = "git ignores it"
UNTRACKED = "git does not track it"
UNKNOWN = "git could not say whether it is ignored"
_CREDENTIALS_IN_URL = re.compile(r"(?<=://)[^/@\s]+@")


def _git(folder: Path, *arguments: str, names: Collection[str] = ()) -> set[str]:
    """The names that it prints."""
    given = os.fsencode("\0".join(names))
    done = subprocess.run(["git", *arguments], cwd=folder, input=given, capture_output=True)
    if done.returncode > 1:  # 1 means that nothing is ignored
        raise OSError(done.stderr)
    return set(os.fsdecode(done.stdout).split("\0"))


def _ignored(top: Path, names: Collection[str]) -> set[str]:
    """A folder that is no checkout may have a .gitignore all the same."""
    if (top / ".git").exists():
        return _git(top, "check-ignore", "-z", "--stdin", names=names)
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as empty:
        _git(top, "init", "--quiet", "--bare", empty)
        return _git(top, f"--git-dir={empty}", "--work-tree=.", "check-ignore", "-z", "--stdin", names=names)


class _Project:
    """The working copy, and the checkout around it unless that ignores the whole working copy."""

    def __init__(self) -> None:
        self.working_copy, self.top = local_names().working_copy, local_names().project
        name = str(self.working_copy.relative_to(self.top))
        if self.top != self.working_copy and name in _ignored(self.top, [name]):
            self.top = self.working_copy

    def _checkout_of(self, path: Path) -> Path:
        found = repository_of(path.parent)
        return found if found and found.is_relative_to(self.top) else self.top

    def private(self, paths: Collection[Path]) -> dict[Path, str]:
        reasons = {path: OUTSIDE for path in paths if not path.is_relative_to(self.top)}
        by_checkout: dict[Path, dict[str, Path]] = {}
        for path in set(paths) - reasons.keys():
            top = self._checkout_of(path)
            by_checkout.setdefault(top, {})[str(path.relative_to(top))] = path
        for top, files in by_checkout.items():
            ignored = _ignored(top, files)
            tracked = _git(top, "ls-files", "-z") if (top / ".git").exists() else set()
            # A submodule is as private as its folder.
            of_folder = self.private([top]).get(top) if top != self.top else None
            for name, path in files.items():
                is_plain = path.is_relative_to(self.working_copy) and "/." not in f"/{name}"
                if of_folder or name in ignored:
                    reasons[path] = of_folder or IGNORED
                elif not is_plain and name not in tracked:
                    reasons[path] = UNTRACKED
        return reasons


def private_files(paths: Collection[Path]) -> dict[Path, str]:
    """Those that stay out, each with the reason. A link counts as the file that it leads to.

    A hidden file, or one beside the working copy, belongs to the project only if git tracks it.
    """
    real = {path: path.resolve() for path in paths}
    try:
        reasons = _Project().private(set(real.values()))
    except OSError:
        top = local_names().working_copy
        reasons = {path: UNKNOWN if path.is_relative_to(top) else OUTSIDE for path in real.values()}
    return {path: reasons[target] for path, target in real.items() if target in reasons}


def owner_named_in(content: bytes) -> str:
    """Why a file would tell whose it is, if so. Its digest is in shards, so it cannot be cleaned."""
    words, patterns = local_names().words, {}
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


def cleaned(content: bytes) -> bytes:
    """A file of the workflow, without local paths or the password of a package index."""
    text = _CREDENTIALS_IN_URL.sub("", content.decode(errors="surrogateescape"))
    return without_local_paths(text).encode(errors="surrogateescape")
