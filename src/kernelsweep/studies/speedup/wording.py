"""What the speedup study's texts call the two sides of a ratio."""

import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import distinct, each_row
from kernelsweep.analysis.wording import Names, is_function, percent_text
from kernelsweep.core.sides import USUAL_VARIANTS, Selector
from kernelsweep.core.text import listed
from kernelsweep.studies.speedup.headline import mean_of

_FASTEST = "the fastest baseline"


def gain_text(factor: float) -> str:
    return f"{factor:.{0 if factor >= 9.95 else 1 if factor >= 1.995 else 2}f}"


def mean_percent(rows: pd.DataFrame) -> str:
    return percent_text(100 * mean_of(rows).value)


def names_its_variant(rows: pd.DataFrame) -> bool:
    """Such a subject has no best and no plain variant."""
    return "/" in rows["subject"].iloc[0]


def _notes_in(column: pd.Series) -> list[str]:
    return sorted({note for notes in distinct(column) for note in notes.split(";")})


class Words(Names):
    """`rows` are ratios: for a subject's name, those of one slice."""

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._chosen, self._firsts = results.sides.baselines, results.sides.firsts

    def subject(self, rows: pd.DataFrame) -> str:
        against = rows["against"].iloc[0]
        name = self.backend(rows["subject"].iloc[0])
        return f"{name} against {self.backend(against)}" if against else name

    def subject_on_device(self, rows: pd.DataFrame) -> str:
        return f"{self.subject(rows)} on {self.devices(rows)}"

    @staticmethod
    def timer_among(rows: pd.DataFrame, slices: list[pd.DataFrame]) -> str:
        """For the end of a series' name, where one axis shows several timers."""
        if len({each["timing"].iloc[0] for each in slices}) == 1:
            return ""
        return f", {rows['timing'].iloc[0]} timer"

    def baseline(self, rows: pd.DataFrame) -> str:
        if apart := distinct(rows["against"]):
            return self.backend(apart[0]) if len(apart) == 1 else "each baseline"
        has_firsts = set(rows["algorithm"]) <= self._firsts.keys()
        if (has_firsts or len(self._chosen) == 1) and len(used := distinct(rows["baseline_side"])) == 1:
            # A back end's only variant may say more than its name does, as SciPy's under NumPy.
            variants, side = distinct(rows["baseline_variant"]), Selector.parse(used[0])
            if is_function(side.name) or len(variants) > 1 or variants[0] in USUAL_VARIANTS:
                return self.backend(used[0])
            return self.backend(side._replace(variant=variants[0]))
        if not self._chosen:
            return "each algorithm's first implementation" if has_firsts else _FASTEST
        chosen = listed(map(self.backend, self._chosen))
        return f"the fastest of {chosen}" if len(self._chosen) > 1 else f"the fastest {chosen}"

    def plain_baseline(self, rows: pd.DataFrame) -> str:
        """Those that `rows` of like_for_like.csv have."""
        builds = {str(Selector(row.baseline, toolchain=row.baseline_toolchain)) for row in each_row(rows)}
        return listed(sorted(map(self.backend, builds)), "or")

    def notes(self, rows: pd.DataFrame) -> str:
        """What the ratios hold for, as sentences that each start with a space."""
        own = {name: _notes_in(part["notes"]) for name, part in rows.groupby("subject")}
        others = [note for note in _notes_in(rows["baseline_notes"]) if note not in _notes_in(rows["notes"])]
        sides = {self.backend(name): notes for name, notes in own.items()} | {"The baseline": others}
        return "".join(f" {side} ran with {listed(notes)}." for side, notes in sides.items() if notes)

    def baselines(self, noun: str, rows: pd.DataFrame) -> str:
        """Such as "the fastest baseline's time"."""
        name = self.baseline(rows)
        return f"{name}'s {noun}" if name == _FASTEST else f"the {noun} of {name}"
