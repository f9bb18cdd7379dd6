"""Lays out a git revision of the working copy elsewhere. The repository is only read."""

import os
import shutil
import subprocess
from pathlib import Path

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import CONFIG, KERNELS, NOTES, RESULTS


def _git(folder: Path, *arguments: str, **variables: str) -> str:
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "-c", "core.splitIndex=false", *arguments],
            cwd=folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            errors="surrogateescape",
        )
    except FileNotFoundError:
        raise UserError("the gate needs git, which is not installed") from None
    if done.returncode:
        raise UserError(f"git {arguments[0]}: {' '.join(done.stderr.split())}")
    return done.stdout.removesuffix("\n")


def commit_of(working_copy: Path, revision: str) -> str:
    if not (working_copy / CONFIG / "config.yaml").is_file():
        raise UserError(f"there is no {CONFIG}/config.yaml here; run the gate in a working copy")
    _git(working_copy, "rev-parse", "--show-toplevel")  # outside a repository, git's own words say why
    try:
        commit = _git(working_copy, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except UserError:
        raise UserError(f"git knows no commit '{revision}' here") from None
    if not _git(working_copy, "ls-tree", commit, str(KERNELS)):
        raise UserError(f"'{revision}' has no {KERNELS}/ in this folder")
    return commit


def has_uncommitted_kernels(working_copy: Path) -> bool:
    return bool(_git(working_copy, "status", "--porcelain", "--", str(KERNELS)))


def lay_out(working_copy: Path, commit: str, target: Path) -> None:
    """All of the revision, since kernels may use files beside them, but with today's config: one grid."""
    top = Path(_git(working_copy, "rev-parse", "--show-toplevel"))
    tree = f"{commit}:{_git(working_copy, 'rev-parse', '--show-prefix')}"
    # `git archive` would leave out what is marked export-ignore.
    index = str(target.with_suffix(".index"))
    _git(top, "read-tree", tree, GIT_INDEX_FILE=index)
    _git(top, "checkout-index", "--all", f"--prefix={target}/", GIT_INDEX_FILE=index)
    for path in (target / CONFIG, target / RESULTS, target / NOTES.parent):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
    shutil.copytree(working_copy / CONFIG, target / CONFIG)
    # Both revisions share their notes, so that the machine is probed once.
    (notes := target.with_name("notes")).mkdir(exist_ok=True)
    (target / NOTES.parent).symlink_to(notes)
