"""The list of what belongs in an archive. It is laid out as a working copy, to run the workflow in."""

import json
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from omegaconf import OmegaConf

from kernelsweep.analysis.results import Results
from kernelsweep.core.digests import source_digest
from kernelsweep.core.errors import say
from kernelsweep.core.files import CONFIG, KERNELS, RESULTS, home
from kernelsweep.core.local_names import CREDENTIALS_IN_URL, is_in_project, local_names, without_local_paths
from kernelsweep.core.manifest import MANIFEST, REPORT
from kernelsweep.core.privacy import Privacy
from kernelsweep.core.salting import salt_of
from kernelsweep.core.text import plural
from kernelsweep.machine.reads import FILES
from kernelsweep.outputs.archive.crate import Content
from kernelsweep.outputs.archive.opening import shard_paths
from kernelsweep.planning.config import ARCHIVED_SWEEP
from kernelsweep.planning.dependencies import OUTSIDE, TracedFile, Tracer
from kernelsweep.shard import Shard, read_shard

# Lists the files that cells used and that are not in the archive under their own names, and the salts of
# private files that are.
ELSEWHERE = "other-files.json"
OWN_SOURCE = "src/kernelsweep"
_WORKFLOW = (
    *("Snakefile", "workflow/**/*.smk", "workflow/**/*.py", "profiles/default/config.yaml"),
    *("requirements/*.txt", "requirements/update"),
)
_SHIPPED_DIGESTS = ".kernelsweep.json"
_WITH_OWN_SOURCE = ("bootstrap", "pyproject.toml", "README.md", "LICENSE", f"{OWN_SOURCE}/**/[!.]*")
_LEFTOVERS = (".pyc", "~", ".orig", ".bak")
BASE_CONFIG = f"defaults:\n  - _self_\n  - sweep@_global_: {ARCHIVED_SWEEP}\n"
_BY_ALGORITHM = ("sizes", "cases", "axes")
_MOST_NAMED = 10


class _UsedFile(NamedTuple):
    path: Path
    digest: str


def resolved_sweep(config: Mapping[str, Any]) -> bytes:
    """The run's config as a sweep of its own, which needs none of the files and overrides that made it."""
    if config["imports"]:
        # Logs name hosts and users, so they stay behind; a new name spares the folder with their readings.
        config = {**config, "imports": [], "run": f"{config['run'][:94]}-again"}
    return f"# The resolved config of the archived run.\n{OmegaConf.to_yaml(dict(config))}".encode()


def _config_of_what_ran(results: Results) -> dict[str, Any]:
    """Other algorithms are not in the archive, so no key may name them."""
    config, ran = dict(results.config), {shard["algorithm"].lower() for shard in results.shards}
    config["studies"] = results.studies
    config["algorithms"] = [name for name in config["algorithms"] if name in {*ran, "all"}] or ["all"]
    for key in _BY_ALGORITHM:
        config[key] = {name: value for name, value in config[key].items() if name in ran}
    return config


def _instructions(run: str, *, has_package: bool) -> bytes:
    prefix = "./bootstrap " if has_package else ""
    return f"""# kernelsweep run `{run}`

Start with `{RESULTS}/{run}/report.html`. `ro-crate-metadata.json` lists every file with its checksum.

| To | Run in this folder |
|---|---|
| draw the tables, figures and report again from the shards, on any machine | `kernelsweep redraw .` |
| run the workflow as it was run | `{prefix}snakemake --cores 1 all` |

The workflow measures no cell that has an `ok` shard for the same device, versions and sources; on another
machine it measures afresh. It runs the code in this folder, so read that first if the archive is not yours.
`kernelsweep verify ARCHIVE` and `kernelsweep redraw` run none of it.

If there is a file `{ELSEWHERE}`, it names further files that cells used. Put those in place before a run.
""".encode()


def _shareable(patterns: Iterable[str]) -> dict[str, Path]:
    found = (path for pattern in patterns for path in home().glob(pattern))
    paths = [path for path in found if path.is_file() and not path.name.endswith(_LEFTOVERS)]
    privacy = Privacy(local_names())
    return {str(path.relative_to(home())): path for path in paths if not privacy.why_private(path)}


def _cleaned(content: bytes) -> bytes:
    """A file of the workflow, without local paths or the password of a package index."""
    text = CREDENTIALS_IN_URL.sub("", content.decode(errors="surrogateescape"))
    return without_local_paths(text).encode(errors="surrogateescape")


def _workflow_files() -> dict[str, Content]:
    files: dict[str, Content] = {
        name: _cleaned(path.read_bytes()) for name, path in _shareable(_WORKFLOW).items()
    }
    if (home() / OWN_SOURCE).is_dir():
        files |= _shareable(_WITH_OWN_SOURCE)
    if (home() / _SHIPPED_DIGESTS).is_file():
        files[_SHIPPED_DIGESTS] = home() / _SHIPPED_DIGESTS
    return files


def users_reads(shard: Shard) -> dict[str, str]:
    """The files that a cell read beyond its key's, without those of the system and of packages."""
    read, files = shard["provenance"].get("read", {}), shard["reads"].get(FILES, {})
    return {name: digest for name, digest in read.items() if name in files}


def _used_files(shards: Iterable[Shard], planned: Iterable[TracedFile]) -> dict[str, _UsedFile]:
    """By the names that shards give them."""
    names = local_names()
    used: dict[str, _UsedFile] = {}
    of_keys = {file.name: Path(file.path) for file in planned if not file.is_own}
    not_run = set()
    for shard in shards:
        sources = shard["provenance"]["sources"]
        used |= {name: _UsedFile(of_keys[name], digest) for name, digest in sources.items()}
        if shard["status"] != "ok":
            not_run |= {of_keys[name] for name in sources}
        used |= {
            name: _UsedFile(Path(names.local(name)), digest) for name, digest in users_reads(shard).items()
        }
    # Another machine may run a cell that this one skipped, and then needs the code that it includes.
    for file in Tracer(home()).code_behind(not_run):
        if Path(file.name).is_relative_to(KERNELS):
            used.setdefault(file.name, _UsedFile(Path(file.path), file.digest))
    return used


def _is_asked_for(name: str, path: Path, patterns: Iterable[str]) -> bool:
    names = local_names()
    forms = (name, names.portable(str(path)))
    globs = (pattern.removeprefix("<project>/").removeprefix("./").rstrip("/") for pattern in patterns)
    return any(fnmatchcase(form, glob + rest) for glob in globs for form in forms for rest in ("", "/*"))


def _reasons_to_leave_out(used: Mapping[str, _UsedFile], asked_for: list[str]) -> Iterator[tuple[str, str]]:
    privacy = Privacy(local_names())
    for name, file in used.items():
        if not file.path.is_file():
            yield name, "it is gone"
        elif _is_asked_for(name, file.path, asked_for):
            continue
        elif reason := privacy.why_private(file.path) or privacy.owner_named_in(file.path.read_bytes()):
            yield name, reason


def _sources(used: Mapping[str, _UsedFile], asked_for: list[str]) -> dict[str, Content]:
    left_out = dict(_reasons_to_leave_out(used, asked_for))
    members: dict[str, Content] = {}
    elsewhere = {}
    for name, file in sorted(used.items()):
        if name in left_out:
            elsewhere[name] = {"digest": file.digest, "left_out": left_out[name]}
            continue
        plain, entry = source_digest(file.path), {}
        if not is_in_project(name) or name.startswith("../"):
            entry["member"] = f"{OUTSIDE}/{plain[:8]}/{file.path.name}"
        if plain != file.digest:
            entry["salt"] = salt_of(file.path.name, plain)
        members[entry.get("member", name)] = file.path
        if entry:
            elsewhere[name] = {"digest": file.digest, **entry}
    if elsewhere:
        members[ELSEWHERE] = json.dumps(elsewhere, indent=1).encode()
    for name in sorted(left_out)[:_MOST_NAMED]:
        say(f"{name} is not packed, since {left_out[name]}")
    if left_out:
        say(f"the archive names {plural(len(left_out), 'file')} by digest alone; pack=[GLOB] adds them")
    return members


def archive_members(results: Results, planned: Iterable[TracedFile]) -> dict[str, Content]:
    """Each member by its name. `planned` has the files of the cells' keys."""
    run = results.config["run"]
    searches = [read_shard(results.root / path) for path in results.manifest["searches"]]
    members = _workflow_files()
    members |= _sources(_used_files([*results.shards, *searches], planned), results.config.get("pack", []))
    # Files that the user has put in the run's folder are not in this list.
    outputs = (*results.manifest["files"], MANIFEST, REPORT)
    members |= {f"{RESULTS}/{run}/{name}": results.root / run / name for name in outputs}
    members |= {f"{RESULTS}/{shard}": results.root / shard for shard in shard_paths(results)}
    members[f"{CONFIG}/config.yaml"] = BASE_CONFIG.encode()
    members[f"{CONFIG}/sweep/{ARCHIVED_SWEEP}.yaml"] = resolved_sweep(_config_of_what_ran(results))
    members["ARCHIVE.md"] = _instructions(run, has_package="bootstrap" in members)
    return members
