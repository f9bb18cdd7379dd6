"""Unpacks an archive that may come from anyone: plain files only, inside one folder, of bounded size."""

import gzip
import lzma
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import SLIM_SUFFIX, stays_inside

CRATE = "ro-crate-metadata.json"
MAX_MEMBERS = 300_000
# Shards and figures are compressed already, so a true archive grows far less than this.
_MAX_GROWTH, _ALWAYS_ALLOWED, _NEVER_ALLOWED = 50, 64 << 20, 16 << 30
_CHUNK = 1 << 20


class _BoundedReader:
    """Counts headers as well as contents, since tarfile holds a long header in memory."""

    def __init__(self, stream: gzip.GzipFile | lzma.LZMAFile, limit: int) -> None:
        self._stream, self._limit = stream, limit

    def require_room(self, size: int) -> None:
        if self._stream.tell() + size > self._limit:
            raise UserError(f"it unpacks to over {self._limit >> 20:,} MiB, too much for its size")

    def read(self, size: int) -> bytes:
        self.require_room(0)
        return self._stream.read(size)


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    if not stays_inside(member.name):
        raise UserError(f"the member {member.name!r} would land outside the archive's folder")
    if member.isdir():
        return
    if not member.isreg() or member.issparse():
        raise UserError(f"the member {member.name!r} is a link or a special file")
    target = folder / member.name
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as file:
            shutil.copyfileobj(cast(IO[bytes], tar.extractfile(member)), file)
    except (FileExistsError, NotADirectoryError) as error:
        raise UserError(f"the member {member.name!r} would overwrite another") from error


def _extract_all(archive: Path, folder: Path) -> None:
    limit = min(max(_MAX_GROWTH * archive.stat().st_size, _ALWAYS_ALLOWED), _NEVER_ALLOWED)
    with lzma.open(archive) if archive.name.endswith(SLIM_SUFFIX) else gzip.open(archive) as stream:
        reader = _BoundedReader(stream, limit)
        with tarfile.open(fileobj=cast(IO[bytes], reader), mode="r|") as tar:
            for count, member in enumerate(tar, 1):
                if count > MAX_MEMBERS:
                    raise UserError(f"it has over {MAX_MEMBERS:,} members")
                reader.require_room(member.size)
                _extract(tar, member, folder)
        # tarfile stops silently at a damaged header, and the stream's checksum comes last.
        while rest := reader.read(_CHUNK):
            if rest.strip(b"\0"):
                raise tarfile.ReadError("there is data after its last member")


def _crate_folder(folder: Path) -> Path:
    roots = [path.parent for path in (*folder.glob(CRATE), *folder.glob(f"*/{CRATE}"))]
    if not roots:
        raise UserError(f"it is not a kernelsweep archive: it has no {CRATE}")
    if roots[0] != folder and (strays := set(folder.iterdir()) - {roots[0]}):
        raise UserError(f"the member {min(strays).name!r} would land outside the archive's folder")
    return roots[0]


@contextmanager
def unpacked(archive: Path) -> Iterator[Path]:
    """The archive's top folder, which is removed afterwards."""
    if not archive.is_file():
        what = "is a folder, not a .tar.gz archive" if archive.is_dir() else "does not exist"
        raise UserError(f"{archive} {what}")
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
        try:
            _extract_all(archive, Path(folder))
            root = _crate_folder(Path(folder))
        except (
            tarfile.TarError,
            gzip.BadGzipFile,
            lzma.LZMAError,
            zlib.error,
            EOFError,
            ValueError,
            RecursionError,
        ) as error:
            kind = SLIM_SUFFIX if archive.name.endswith(SLIM_SUFFIX) else ".tar.gz"
            raise UserError(f"{archive} is damaged, or not a {kind} archive ({error})") from error
        except UserError as error:
            raise UserError(f"{archive} is refused: {error}") from error
        yield root
