"""Write tables, figures and the report again from one run's shards, or from several. Needs no GPU."""

import argparse
import re
from contextlib import ExitStack
from pathlib import Path

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import run_name

_OVERRIDE = re.compile(r"[\w.+-]+=")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="+",
        metavar="RUN",
        help="a run's folder, a published folder, an archive or an unpacked one; several share the outputs. "
        "Then any settings, such as figures=one_column or figures.width_in=3.3",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="where to write (default: the run's folder; for NAME.tar.gz, ./NAME-redrawn; "
        "for several, ./A+B-redrawn)",
    )


def _names(sources: list[Path]) -> list[str]:
    """Runs of one name, such as two machines' `default`, are numbered."""
    names = list(map(run_name, sources))
    return [f"{name}-{place}" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]


def run(options: argparse.Namespace) -> int:
    from kernelsweep.analysis.combined import Combined
    from kernelsweep.core.figure_settings import FIGURES
    from kernelsweep.core.manifest import REPORT
    from kernelsweep.outputs.archive.opening import archive_in, open_run, run_folder
    from kernelsweep.outputs.folder import redraw
    from kernelsweep.planning.config import figure_settings

    typed = [word for word in options.words if _OVERRIDE.match(word) and not Path(word).exists()]
    sources = [Path(word) for word in options.words if word not in typed]
    if not sources:
        raise UserError("name a run to redraw")
    if len({source.resolve() for source in sources}) < len(sources):
        raise UserError("a run is named twice")
    figure_settings({}, typed)  # a mistake shows before the runs are read
    names = _names(sources)
    in_place = len(sources) == 1 and archive_in(sources[0]).is_dir()
    folder = options.out or (run_folder(sources[0]) if in_place else Path(f"{'+'.join(names)}-redrawn"))
    own = [run_folder(source).resolve() for source in sources if source.is_dir()]
    if len(sources) > 1 and folder.resolve() in own:
        raise UserError(f"{folder} is one of the runs; name another folder with --out")
    with ExitStack() as stack:
        runs = [stack.enter_context(open_run(source)) for source in sources]
        if typed or FIGURES in runs[0].config or len(runs) > 1:
            settings = figure_settings(runs[0].config.get(FIGURES, {}), typed)
            for each in runs:
                each.config[FIGURES] = settings
        redraw(Combined(dict(zip(names, runs, strict=True))) if len(runs) > 1 else runs[0], folder)
    print(f"Tables and figures are in {folder}/; the report is {folder / REPORT}")
    return 0
