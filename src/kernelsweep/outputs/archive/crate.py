"""The archive's manifest: an RO-Crate 1.1 that lists each file with its size and SHA-256."""

import hashlib
import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from kernelsweep.analysis.results import Results
from kernelsweep.core.errors import UserError
from kernelsweep.core.text import plural
from kernelsweep.outputs.archive.unpack import CRATE

Content = Path | bytes
"""A member of the archive: a file on disk, or bytes made for it."""

_SPECIFICATION = "https://w3id.org/ro/crate/1.1"
_CONTEXT = [f"{_SPECIFICATION}/context", {"sha256": "https://schema.org/sha256"}]
_SNAKEMAKE = {
    "@id": "https://w3id.org/workflowhub/workflow-ro-crate#snakemake",
    "@type": "ComputerLanguage",
    "name": "Snakemake",
    "url": {"@id": "https://snakemake.readthedocs.io"},
}
_WORKFLOW = {
    "@type": ["File", "SoftwareSourceCode", "ComputationalWorkflow"],
    "name": "kernelsweep",
    "programmingLanguage": {"@id": _SNAKEMAKE["@id"]},
}


def bytes_of(content: Content) -> bytes:
    return content.read_bytes() if isinstance(content, Path) else content


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _file_entity(name: str, content: bytes) -> dict[str, Any]:
    entity = {
        "@id": quote(name),
        "@type": "File",
        "contentSize": str(len(content)),
        "sha256": sha256(content),
    }
    return entity | _WORKFLOW if name == "Snakefile" else entity


def describe(results: Results, members: Mapping[str, Content]) -> bytes:
    files = [_file_entity(name, bytes_of(members[name])) for name in sorted(members)]
    devices = sorted({shard["device"] for shard in results.shards} - {""})
    descriptor = {
        "@id": CRATE,
        "@type": "CreativeWork",
        "about": {"@id": "./"},
        "conformsTo": {"@id": _SPECIFICATION},
    }
    dataset = {
        "@id": "./",
        "@type": "Dataset",
        "name": f"kernelsweep run {results.config['run']}",
        "description": f"{plural(len(results.shards), 'shard')} of kernel benchmarks on "
        f"{', '.join(devices) or 'no device'}, their tables and figures, and the workflow that made them.",
        # The last measurement, not the clock: the same results must give the same bytes.
        "datePublished": max(shard["provenance"]["measured_at"] for shard in results.shards),
        "license": "kernelsweep is under Apache-2.0; the publisher sets the terms for the rest.",
        "mainEntity": {"@id": "Snakefile"},
        "hasPart": [{"@id": file["@id"]} for file in files],
    }
    language = _SNAKEMAKE | {"version": version("snakemake")}
    graph = ",\n".join(json.dumps(entity) for entity in (descriptor, dataset, language, *files))
    return f'{{"@context": {json.dumps(_CONTEXT)}, "@graph": [\n{graph}\n]}}\n'.encode()


def listed_checksums(root: Path) -> dict[str, str]:
    """Each file's SHA-256 by the manifest of an unpacked archive."""
    try:
        graph = json.loads((root / CRATE).read_bytes())["@graph"]
        return {unquote(entity["@id"]): str(entity["sha256"]) for entity in graph if "sha256" in entity}
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(f"{CRATE} is damaged, so no checksum can be checked") from error
