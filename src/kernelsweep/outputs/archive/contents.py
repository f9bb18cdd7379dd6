"""What goes into an archive. It is laid out as a working copy, so that the workflow runs in it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf

from kernelsweep.analysis.results import Results
from kernelsweep.core.files import CONFIG, KERNELS, RESULTS, home
from kernelsweep.core.manifest import MANIFEST, REPORT
from kernelsweep.outputs.archive.crate import Content
from kernelsweep.outputs.archive.opening import shard_paths
from kernelsweep.outputs.archive.privacy import without_folders
from kernelsweep.planning.config import ARCHIVED_SWEEP

_WORKING_COPY = (
    *("Snakefile", "workflow", "profiles", CONFIG, KERNELS),
    *("bootstrap", "requirements", "pyproject.toml", "README.md", "LICENSE", "src/kernelsweep"),
)
_LEFTOVERS = ("__pycache__", ".pyc", "~", ".orig", ".bak")


def _is_source(name: str) -> bool:
    return not name.startswith(".") and not name.endswith(_LEFTOVERS)


def _source_files(path: Path, parents: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links are followed, except those that lead in a circle or nowhere."""
    if path.is_file():
        yield path
    elif path.is_dir() and path.resolve() not in parents:
        for child in path.iterdir():
            if _is_source(child.name):
                yield from _source_files(child, (*parents, path.resolve()))


def resolved_sweep(config: dict[str, Any]) -> bytes:
    """The run's config as a sweep of its own, which needs none of the overrides that made it."""
    if config["imports"]:
        # Logs name hosts and users, so they stay behind; a new name spares the folder with their readings.
        config = config | {"imports": [], "run": f"{config['run'][:94]}-again"}
    # Hydra would merge each study's default preset into the resolved values.
    groups = (yaml.safe_load((home() / CONFIG / "config.yaml").read_bytes()) or {}).get("defaults", [])
    presets = [name for group in groups if isinstance(group, dict) for name in group if name in config]
    defaults = {"defaults": [{f"override /{name}": None} for name in presets]}
    return f"# The resolved config of the archived run.\n{OmegaConf.to_yaml(defaults | config)}".encode()


def _instructions(run: str, has_package: bool) -> bytes:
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
""".encode()


def archive_members(results: Results, sources: Mapping[str, Path]) -> dict[str, Content]:
    """Each member by its name. `sources` are the files that the cells depend on, wherever they lie."""
    run = results.config["run"]
    members: dict[str, Content] = {}
    for path in (path for entry in _WORKING_COPY for path in _source_files(home() / entry)):
        name = path.relative_to(home())
        is_setting = path.suffix == ".yaml" and not name.is_relative_to(KERNELS)
        members[str(name)] = without_folders(path.read_bytes()) if is_setting else path
    members |= sources
    # Files that the user has put in the run's folder are not in this list.
    outputs = (*results.manifest["files"], MANIFEST, REPORT)
    members |= {f"{RESULTS}/{run}/{name}": results.root / run / name for name in outputs}
    members |= {f"{RESULTS}/{shard}": results.root / shard for shard in shard_paths(results)}
    members[f"{CONFIG}/sweep/{ARCHIVED_SWEEP}.yaml"] = resolved_sweep(results.config)
    members["ARCHIVE.md"] = _instructions(run, (home() / "src/kernelsweep").is_dir())
    return members
