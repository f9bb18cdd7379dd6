"""Writes the archive, with nothing in it that depends on the clock, the user or the file system."""

import gzip
import io
import lzma
import tarfile
from collections.abc import Mapping
from pathlib import Path

from kernelsweep.analysis.results import Results
from kernelsweep.core.files import SLIM_SUFFIX
from kernelsweep.core.text import slug
from kernelsweep.outputs.archive.crate import Content, bytes_of, describe
from kernelsweep.outputs.archive.unpack import CRATE

_YEAR_2000 = 946_684_800  # tar warns of the year 1970


def _add(tar: tarfile.TarFile, name: str, content: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mtime = len(content), _YEAR_2000
    member.mode = 0o755 if content.startswith(b"#!") else 0o644
    tar.addfile(member, io.BytesIO(content))


def pack(results: Results, members: Mapping[str, Content], target: Path) -> None:
    """`target` is whole or as it was, whatever happens."""
    top = f"kernelsweep-{slug(results.config['run'])}".rstrip("-")
    partial, is_slim = target.with_name(f".{target.name}.partial"), target.name.endswith(SLIM_SUFFIX)
    try:
        with (
            partial.open("wb") as file,
            lzma.LZMAFile(file, "wb", preset=9)  # its window is long enough to find images that repeat
            if is_slim
            else gzip.GzipFile("", "wb", fileobj=file, mtime=0) as stream,
            tarfile.open(fileobj=stream, mode="w", format=tarfile.GNU_FORMAT) as tar,
        ):
            _add(tar, f"{top}/{CRATE}", describe(results, members))
            for name in sorted(members):
                _add(tar, f"{top}/{name}", bytes_of(members[name]))
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
