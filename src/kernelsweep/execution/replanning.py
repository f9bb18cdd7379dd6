"""Plans a finished run again, from the config that it recorded and today's files."""

from collections.abc import Mapping
from typing import Any

from kernelsweep.core.figure_settings import FIGURES
from kernelsweep.core.files import CONFIG, home
from kernelsweep.core.manifest import REPORT
from kernelsweep.execution.agenda import Agenda
from kernelsweep.machine.facts import Machine
from kernelsweep.studies.registry import all_probes


def config_of(agenda: Agenda) -> Mapping[str, Any]:
    return agenda.tasks[REPORT].manifest["config"]


def agenda_of(config: Mapping[str, Any], overrides: str = "") -> Agenda:
    """`config` is a manifest's, or empty for the sweep that `overrides` name."""
    sweep = config.get("run", "")
    # Neither decides a cell, and a manifest holds only the names of their files.
    options = {key: value for key, value in config.items() if key not in (FIGURES, "imports")}
    if (home() / CONFIG / "sweep" / f"{sweep}.yaml").is_file():
        options["sweep"] = sweep
    return Agenda({**options, "hydra": f"{overrides} imports=[]"}, Machine(all_probes()))
