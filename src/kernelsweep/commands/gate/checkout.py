"""Checks out a revision of the whole repository, with its submodules. The repository itself is only read."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import CONFIG, KERNELS
from kernelsweep.core.privacy import GIT_VARIABLES

_NO_SIDE_EFFECTS = ("--no-optional-locks", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false")


def _git(folder: Path, *arguments: str, **variables: str) -> str:
    inherited = {name: value for name, value in os.environ.items() if name not in GIT_VARIABLES}
    try:
        done = subprocess.run(
            ["git", *_NO_SIDE_EFFECTS, *arguments],
            cwd=folder,
            env=inherited | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="surrogateescape",
        )
    except FileNotFoundError:
        raise UserError("the gate needs git, which is not installed") from None
    if done.returncode:
        raise UserError(f"git: {' '.join(done.stderr.split())}")
    return done.stdout.removesuffix("\n")


@dataclass(frozen=True)
class Checkout:
    top: Path
    working_copy: Path
    commit: str
    files: dict[str, str]  # git's name for the content of each tracked file, also in submodules


class Repository:
    def __init__(self, working_copy: Path) -> None:
        if not (working_copy / CONFIG / "config.yaml").is_file():
            raise UserError(f"there is no {CONFIG}/config.yaml here; run the gate in a working copy")
        self.working_copy = working_copy.resolve()
        self.top = Path(_git(working_copy, "rev-parse", "--show-toplevel")).resolve()

    def commit_of(self, revision: str) -> str:
        try:
            return _git(self.top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        except UserError:
            raise UserError(f"git knows no commit '{revision}' here") from None

    def has_uncommitted_changes(self) -> bool:
        edited = _git(self.top, "status", "--porcelain", "--untracked-files=no")
        return bool(edited or _git(self.working_copy, "status", "--porcelain", "--", str(KERNELS)))

    def check_out(self, commit: str, target: Path) -> Checkout:
        git_dir = Path(_git(self.top, "rev-parse", "--absolute-git-dir"))
        files = _copy(git_dir, self.top, commit, target)
        working_copy = target / self.working_copy.relative_to(self.top)
        if not (working_copy / KERNELS).is_dir():
            raise UserError(f"{commit[:12]} has no {KERNELS}/ in this folder")
        return Checkout(target, working_copy, commit, files)


def _tree(top: Path, commit: str) -> tuple[dict[str, str], dict[str, str]]:
    """The files and the submodules, each with its object."""
    files, submodules = {}, {}
    for entry in filter(None, _git(top, "ls-tree", "-r", "-z", commit).split("\0")):
        facts, name = entry.split("\t", 1)
        _, kind, content = facts.split()
        if kind == "commit":
            submodules[name] = content
        else:
            files[name] = content
    return files, submodules


def _copy(git_dir: Path, source: Path, commit: str, target: Path) -> dict[str, str]:
    """A repository of its own that borrows the objects, so that a build can ask git for its version.

    `git clone` would miss a commit that no branch of a shallow clone has, and `git archive` the files that
    are marked export-ignore. `git worktree` writes to the repository.
    """
    target.mkdir(parents=True, exist_ok=True)

    def original(*arguments: str) -> str:
        index = str(target / ".git/index")
        return _git(target, *arguments, GIT_DIR=str(git_dir), GIT_WORK_TREE=str(target), GIT_INDEX_FILE=index)

    common = target / original("rev-parse", "--git-common-dir")
    _git(target, "init", "--quiet", f"--object-format={original('rev-parse', '--show-object-format')}")
    (target / ".git/objects/info/alternates").write_text(f"{common / 'objects'}\n")
    (target / ".git/HEAD").write_text(f"{commit}\n")
    if tags := original("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"):
        (target / ".git/packed-refs").write_text(f"{tags}\n", errors="surrogateescape")
    if (common / "shallow").exists():
        shutil.copy(common / "shallow", target / ".git")
    original("read-tree", commit)
    original("checkout-index", "--all", "--index")
    files, submodules = _tree(target, commit)
    for path, pinned in submodules.items():
        module = _submodule(common, source, target, path, pinned)
        files |= {
            f"{path}/{name}": each
            for name, each in _copy(module, source / path, pinned, target / path).items()
        }
    return files


def _submodule(common: Path, source: Path, parent: Path, path: str, commit: str) -> Path:
    """The git folder that holds this commit. Git keeps that of a submodule which was moved or removed."""
    places = []
    if (source / path / ".git").exists():
        places.append(Path(_git(source / path, "rev-parse", "--absolute-git-dir")))
    if (parent / ".gitmodules").is_file():
        for entry in _git(parent, "config", "--null", "--list", "--file", ".gitmodules").split("\0"):
            key, _, value = entry.partition("\n")
            if key.endswith(".path") and value == path:
                places.append(common / "modules" / key.removeprefix("submodule.").removesuffix(".path"))
    for place in places:
        try:
            _git(parent, "cat-file", "-e", commit, GIT_DIR=str(place), GIT_WORK_TREE=str(parent))
        except UserError:
            continue
        return place
    raise UserError(
        f"the submodule {path} lacks its commit {commit[:12]} here; "
        "run `git submodule update --init --recursive`, and `git fetch` in the submodule if it is shallow"
    )
