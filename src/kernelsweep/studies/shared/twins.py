"""A variant's twin runs the same code with the compiler's switches left alone."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # planning imports this
    import pandas as pd

NO_SWITCHES = "_no_switches"


def without_twins(rows: "pd.DataFrame") -> "pd.DataFrame":
    """Where switches change nothing, a twin would give its variant a second chance to be the best."""
    return rows.loc[[not name.endswith(NO_SWITCHES) for name in rows["variant"]]]
