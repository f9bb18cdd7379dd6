"""The divergence study."""

from collections.abc import Iterator

from kernelsweep.core.study import Outline, Output, Study, by_device, figure
from kernelsweep.studies.divergence.cells import Settings, expand


def _figures(outline: Outline) -> Iterator[Output]:
    for device, entries in by_device(outline.running("divergence")).items():
        yield figure(f"divergence_{device}", f"{__package__}.figures:forms", entries)
        if len({entry.cell.params.get("paths") for entry in entries} - {None}) > 1:
            yield figure(f"divergence_{device}_paths", f"{__package__}.figures:paths", entries)


STUDY = Study(
    name="divergence",
    title="Divergence",
    order=40,
    settings=Settings,
    cells=expand,
    tables=("divergence.csv",),
    write_tables=f"{__package__}.tables:write_tables",
    outputs=_figures,
    findings=f"{__package__}.tables:findings",
    method=f"{__package__}.tables:method",
    page_columns=f"{__package__}.page:columns",
)
