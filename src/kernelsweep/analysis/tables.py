"""Writes tables as CSV and Markdown, keeping text as text."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from kernelsweep.core.text import markdown_safe, spreadsheet_safe


def each_row(table: pd.DataFrame) -> Iterator[Any]:
    """Named tuples whose fields are untyped; pandas' stubs make each a union of every scalar."""
    return table.itertuples(index=False)


def distinct(column: pd.Series) -> list[Any]:
    return sorted(set(column.dropna()) - {""})


def write_csv(table: pd.DataFrame, path: Path) -> None:
    safe = table.copy()
    for column in safe.columns:
        if not pd.api.types.is_numeric_dtype(safe[column]):
            values = [spreadsheet_safe(value) if isinstance(value, str) else value for value in safe[column]]
            safe[column] = pd.Series(values, index=safe.index, dtype=object)
    path.parent.mkdir(parents=True, exist_ok=True)
    safe.to_csv(path, index=False, float_format="%.7g", lineterminator="\n")


def _rows(table: pd.DataFrame, escape: Callable[[str], str]) -> list[list[str]]:
    def text(value: Any) -> str:
        return "" if pd.isna(value) else f"{value:.1f}" if isinstance(value, float) else escape(str(value))

    return [[text(value) for value in row] for row in [table.columns, *each_row(table)]]


def _numeric(table: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(table[column]) for column in table.columns]


def markdown_table(table: pd.DataFrame) -> str:
    header, *body = _rows(table, markdown_safe)
    rule = ["--:" if numeric else "---" for numeric in _numeric(table)]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *body])
