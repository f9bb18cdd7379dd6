"""Opens a run for reading, from its folder or from its archive."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from kernelsweep.analysis.results import Results
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import RESULTS, stays_inside
from kernelsweep.core.manifest import MANIFEST
from kernelsweep.outputs.archive.unpack import CRATE, unpacked


class _Config(BaseModel):
    run: str


class _Manifest(BaseModel):
    config: _Config
    studies: list[str]
    imported: list[dict[str, Any]]
    shards: list[str] = Field(min_length=1)
    searches: list[str] = []
    files: dict[str, str] = {}
    analysis: int = Field(1, ge=1, strict=True)


def shard_paths(results: Results) -> list[str]:
    """The run's shards and searches, relative to `results.root`."""
    return [*results.manifest["shards"], *results.manifest["searches"]]


def archived_run_folder(root: Path) -> Path:
    """The run's folder within an unpacked archive."""
    folders = sorted(path.parent for path in (root / RESULTS).glob(f"*/{MANIFEST}"))
    if len(folders) != 1:
        names = ", ".join(f"{RESULTS}/{folder.name}" for folder in folders) or "none"
        raise UserError(f"one run's folder with a {MANIFEST} is needed, and there is: {names}")
    return folders[0]


def _has_its_shards(folder: Path) -> bool:
    try:
        load_run(folder)
    except UserError:
        return False
    return True


def archive_in(path: Path) -> Path:
    """The one archive of a published folder, which has no shards of its own. Any other path is given back."""
    archives = list(path.glob("*.tar.[gx]z")) if path.is_dir() and not (path / CRATE).is_file() else []
    return archives[0] if len(archives) == 1 and not _has_its_shards(path) else path


def run_folder(folder: Path) -> Path:
    """`folder` itself, unless it is an unpacked archive."""
    return archived_run_folder(folder) if (folder / CRATE).is_file() else folder


def load_run(folder: Path) -> Results:
    """`Results.load` for a manifest that may be damaged or someone else's."""
    try:
        if (folder / MANIFEST).is_file():
            _Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
        raise UserError(f"the {MANIFEST} of '{folder.name}' is damaged ({cause})") from error
    results = Results.load(folder)
    for path in shard_paths(results):
        if not stays_inside(path):
            raise UserError(f"{MANIFEST} names the shard {path!r}, which is outside {RESULTS}/")
    for path in results.manifest["shards"]:
        if not (results.root / path).is_file():
            raise UserError(f"the shard {path} is not beside the folder of the run '{folder.name}'")
    return results


def refuse_escaping_artifacts(results: Results) -> None:
    """Studies write a shard's artifacts to files of the same names."""
    for shard in results.shards:
        for name in shard["artifacts"]:
            if not stays_inside(name):
                raise UserError(f"{shard['shard']} holds the file {name!r}, which would leave its folder")


@contextmanager
def open_run(path: Path) -> Iterator[Results]:
    """The run in its folder, a published folder, an archive or an unpacked one. None of their code is run."""
    path = archive_in(Path(path))
    if path.is_dir():
        results = load_run(run_folder(path))
        refuse_escaping_artifacts(results)
        yield results
        return
    with unpacked(path) as root:
        try:
            results = load_run(archived_run_folder(root))
            refuse_escaping_artifacts(results)
        except UserError as error:
            raise UserError(f"{path}: {str(error).replace(f'{root.resolve()}/', '')}") from error
        yield results
