"""How `compare` and `gate` end: the conditions that were asked for, files, and lines for the terminal."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kernelsweep.analysis.tables import write_csv
from kernelsweep.commands.compare import exports
from kernelsweep.commands.compare.folder import BENCHER, FIGURE_FILES, GITHUB_ACTION, MARKDOWN
from kernelsweep.commands.compare.ratios import BROKEN, COLUMNS, JUDGED, Comparison
from kernelsweep.commands.compare.summary import summary
from kernelsweep.core.files import write_atomically
from kernelsweep.core.local_names import without_local_paths
from kernelsweep.core.text import plural, printable


@dataclass(frozen=True)
class Condition:
    option: str
    fails: bool
    reason: str

    def __str__(self) -> str:
        return f"{self.option} {'FAILS' if self.fails else 'passes'}: {self.reason}"


def fail_slower(comparison: Comparison, limit_pct: float, unjudged: int) -> Condition:
    """`unjudged` counts the cells that could not have failed, however slow they are."""
    slower, unsure = (
        int((comparison.with_verdict(verdict)["ratio"] > 1 + limit_pct / 100).sum())
        for verdict in ("slower", "inconclusive")
    )
    broken = len(comparison.with_verdict(BROKEN))
    reason = f"{plural(slower, 'cell')} slower by more than that, {broken:,} broken"
    if unjudged:
        reason += f", {unjudged:,} that could not be judged"
    elif unsure:
        reason += f"; {unsure:,} more beyond it, but within the noise"
    return Condition(f"--fail-slower {limit_pct:g}", bool(slower or broken or unjudged), reason)


def fail_inconclusive(comparison: Comparison) -> Condition:
    count = len(comparison.with_verdict("inconclusive"))
    return Condition("--fail-inconclusive", bool(count), f"{plural(count, 'cell')} inconclusive")


def write_files(
    comparison: Comparison,
    tolerance_pct: float,
    names: tuple[str, str],
    conclusions: Sequence[str],
    folder: Path,
    mark: str = "",
) -> None:
    names = without_local_paths(names[0]), without_local_paths(names[1])  # these files get published
    write_atomically(folder / MARKDOWN, exports.markdown(comparison, names, conclusions) + mark)
    write_atomically(folder / BENCHER, exports.bencher(comparison))
    write_atomically(folder / GITHUB_ACTION, exports.github_action_benchmark(comparison))
    write_csv(comparison.cells[COLUMNS], folder / "compare.csv")
    write_csv(comparison.provenance, folder / "provenance.csv")
    for earlier in FIGURE_FILES:
        (folder / earlier).unlink(missing_ok=True)
    if len(judged := comparison.with_verdict(*JUDGED)):
        from kernelsweep.commands.compare import figure  # Matplotlib is slow to import

        figure.draw(judged, tolerance_pct, names, folder)


def show(
    comparison: Comparison, names: tuple[str, str], conclusions: Sequence[str], folder: Path | None
) -> None:
    lines = [f"A: {names[0]}", f"B: {names[1]}", *summary(comparison)]
    if folder:
        lines.append(f"Tables, figure, Markdown and JSON are in {folder}/")
    for line in (*lines, *conclusions):
        print(printable(line))
