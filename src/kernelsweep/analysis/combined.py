"""Several runs as one, so that their devices share tables and figures."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from kernelsweep.analysis.results import Results
from kernelsweep.core.manifest import Manifest
from kernelsweep.shard import Shard


class Combined(Results):
    """`runs` go by name. Where the configs differ, the first one's counts."""

    def __init__(self, runs: Mapping[str, Results]) -> None:
        self.runs = runs
        devices = Counter(name for run in runs.values() for name in {each["device"] for each in run.shards})
        paths = Counter(path for run in runs.values() for path in run.manifest["shards"])
        shards: dict[str, Shard] = {}
        for name, run in runs.items():
            for shard in run.shards:
                own = shard.copy()
                # Else two runs' cells would be taken for repeats, or for the two sides of a ratio.
                if devices[own["device"]] > 1:
                    own["device"] = f"{own['device'] or 'no device'} ({name})"
                if paths[own["shard"]] > 1:
                    own["shard"] = f"{name}/{own['shard']}"
                shards[own["shard"]] = own
        first, *_ = every = list(runs.values())
        config: dict[str, Any] = {key: value for run in every[::-1] for key, value in run.config.items()}
        readings = {repr(reading): reading for run in every for reading in run.manifest["imported"]}
        manifest: Manifest = {
            "config": config | {"run": " + ".join(runs)},
            "studies": list(dict.fromkeys(study for run in every for study in run.studies)),
            "imported": list(readings.values()),
            "shards": list(shards),
            "roles": {name: role for run in every[::-1] for name, role in run.roles.items()},
            "traits": {name: each for run in every[::-1] for name, each in run.traits.items()},
            "firsts": {
                algorithm: [first for run in every for first in run.sides.firsts.get(algorithm, [])]
                for algorithm in sorted({name for run in every for name in run.sides.firsts})
            },
        }
        super().__init__(manifest, first.root, shards)


def runs_of(results: Results) -> Mapping[str, Results]:
    """A lone run goes by no name."""
    return results.runs if isinstance(results, Combined) else {"": results}
