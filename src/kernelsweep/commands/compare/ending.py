"""How `compare` and `gate` end: files, lines for the terminal, and an exit status."""

from pathlib import Path

from kernelsweep.analysis.tables import write_csv
from kernelsweep.commands.compare.ratios import BROKEN, COLUMNS, JUDGED, Comparison
from kernelsweep.commands.compare.summary import summary
from kernelsweep.core.text import plural, printable


def write_files(comparison: Comparison, tolerance_pct: float, names: tuple[str, str], folder: Path) -> None:
    from kernelsweep.commands.compare import figure  # Matplotlib is slow to import

    write_csv(comparison.cells[COLUMNS], folder / "compare.csv")
    write_csv(comparison.provenance, folder / "provenance.csv")
    for earlier in ("compare.png", "compare.pdf", "compare.txt"):
        (folder / earlier).unlink(missing_ok=True)
    if len(judged := comparison.with_verdict(*JUDGED)):
        figure.draw(judged, tolerance_pct, names, folder)


def show(comparison: Comparison, names: tuple[str, str], folder: Path | None) -> None:
    where = [f"Tables and figure are in {folder}/"] if folder else []
    for line in (f"A: {names[0]}", f"B: {names[1]}", *summary(comparison), *where):
        print(printable(line))


def _fails_slower(comparison: Comparison, limit_pct: float) -> bool:
    slower, unsure = (
        int((comparison.with_verdict(verdict)["ratio"] > 1 + limit_pct / 100).sum())
        for verdict in ("slower", "inconclusive")
    )
    broken = len(comparison.with_verdict(BROKEN))
    print(
        f"--fail-slower {limit_pct:g} {'FAILS' if slower or broken else 'passes'}: "
        f"{plural(slower, 'cell')} slower by more than that, {broken:,} broken"
        + f"; {unsure:,} more beyond it, but within the noise"
        * bool(unsure)
    )
    return bool(slower or broken)


def _fails_inconclusive(comparison: Comparison) -> bool:
    count = len(comparison.with_verdict("inconclusive"))
    print(f"--fail-inconclusive {'FAILS' if count else 'passes'}: {plural(count, 'cell')} inconclusive")
    return bool(count)


def exit_status(comparison: Comparison, limit_pct: float | None, fail_inconclusive: bool) -> int:
    """Prints a line for each condition that was asked for."""
    slower = limit_pct is not None and _fails_slower(comparison, limit_pct)
    unsure = fail_inconclusive and _fails_inconclusive(comparison)
    return int(slower or unsure)
