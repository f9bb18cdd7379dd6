"""Checks that an archive holds what its shards say was measured."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from kernelsweep.analysis.results import Results
from kernelsweep.core.cell import CELL_FIELDS
from kernelsweep.core.digests import source_digest
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import RESULTS, digest, read_cache
from kernelsweep.core.salting import with_salt
from kernelsweep.outputs.archive.contents import ELSEWHERE, OWN_SOURCE, users_reads
from kernelsweep.outputs.archive.opening import shard_paths
from kernelsweep.shard import Shard, columns, key_digest, read_shard


def _key_problems(shard: Shard, code: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    provenance, name = shard["provenance"], f"{RESULTS}/{shard['shard']}"
    key = key_digest(columns(shard, *CELL_FIELDS), shard["repeat"], shard["device"], provenance)
    if not re.search(rf"-{key}(_\d+)?\.parquet$", name):
        yield f"{name} is not named by the sources, packages, variables and settings that it records"
    if digest(code.get(provenance["measuring_code"])) != provenance["measuring_code"]:
        yield f"run.json does not list the measuring code {provenance['measuring_code']}"


def provenance_problems(results: Results, root: Path, checksums: Mapping[str, str]) -> Iterator[str]:
    """`checksums` are those of the files under `root`, the unpacked archive."""

    @cache
    def is_as_measured(name: str, measured: str, salt: str = "") -> bool:
        if name not in checksums:
            return False
        # The first release digested a Python file's bytes, not its code.
        if checksums[name].startswith(measured):
            return True
        plain = source_digest(root / name)
        return measured in (plain, with_salt(salt, plain))

    own = {f"{RESULTS}/{path}": results.root / path for path in shard_paths(results)}
    stored = (name for name in checksums if name.startswith((f"{RESULTS}/shards/", f"{RESULTS}/searches/")))
    yield from (f"{name} is no shard of this run" for name in stored if name not in own)
    code, elsewhere = results.manifest["code"], read_cache(root / ELSEWHERE)
    for name, path in own.items():
        try:
            shard = read_shard(path)
        except FileNotFoundError:
            yield f"{name} belongs to the run, but is not in the archive"
        except UserError as error:
            yield str(error)
        else:
            if code or shard["provenance"]["job"]["runner"]:
                yield from _key_problems(shard, code)
            for source, measured in (shard["provenance"]["sources"] | users_reads(shard)).items():
                entry = elsewhere.get(source, {})
                is_named = "left_out" in entry and entry["digest"] == measured and source not in checksums
                member, salt = entry.get("member", source), entry.get("salt", "")
                if not is_named and not is_as_measured(member, measured, salt):
                    yield f"{source} is not the source that was measured"
    for files in code.values() if (root / OWN_SOURCE).is_dir() else ():
        for file, measured in files.items():
            if not is_as_measured(f"{OWN_SOURCE}/{file}", measured):
                yield f"{OWN_SOURCE}/{file} is not the code that measured"
