"""LaTeX that needs no package and is as wide as the column that it is put in."""

import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence

import jinja2

from kernelsweep.core.text import duration, latex_safe

Row = Sequence[str]

# What a page of the class `article` holds beside a table's head and note, and a line of its two columns.
_MOST_LINES, _LINE_LETTERS = 44, 58
_WRAPPING, _BREAK = r"\raggedright\hspace{0pt}", r"\allowbreak{}"

# Jinja's usual braces are LaTeX's own.
_JINJA = jinja2.Environment("<%", "%>", "<<", ">>", "<#", "#>", trim_blocks=True, keep_trailing_newline=True)
_TABLE = _JINJA.from_string(r"""\par\noindent\begin{minipage}{\linewidth}
\ifdim\linewidth<300pt\scriptsize\else\footnotesize\fi\setlength{\tabcolsep}{1pt}
<< title >>\par\smallskip
\begin{tabular*}{\linewidth}{@{\extracolsep{\fill}}<< columns | join >>@{}}
<% for rows in blocks if rows %>
\hline\noalign{\vskip 2pt}
<% for row in rows %>
<< row | join(" & ") >> \\
<% endfor %>
<% endfor %>
\hline
\end{tabular*}\par\smallskip
<< note >>
\end{minipage}\par
""")
_MACROS = _JINJA.from_string(
    r"""% << comment >>
<% for name, value in named.items() %>
\def\ks<< name >>{<< value >>}
<% endfor %>
\def\ksValue#1{\ifcsname ks:#1\endcsname\csname ks:#1\endcsname"""
    r"""\else\errmessage{kernelsweep has no value #1}\fi}
<% for key, value in keyed.items() %>
\expandafter\def\csname ks:<< key >>\endcsname{<< value >>}
<% endfor %>
"""
)


def wrapping(text: str) -> str:
    """For a `text_column`. TeX hyphenates no first word, and breaks a name at none of these signs."""
    return _WRAPPING + re.sub(r"[/_=]|(?<=\d\d)x(?=\d)", lambda sign: sign[0] + _BREAK, latex_safe(text))


def text_column(share: float) -> str:
    return rf"p{{{share}\linewidth}}"


def _decimals(value: float) -> int:
    return 0 if value >= 99.95 else 1 if value >= 9.995 else 2


def number(value: float) -> str:
    return "--" if math.isnan(value) else f"{value:.{_decimals(value)}f}"


def ends(low: float, high: float) -> tuple[str, str]:
    """Rounded outwards, so that an interval never looks narrower than it is."""
    down, up = 10 ** _decimals(low), 10 ** _decimals(high)
    return number(math.floor(low * down) / down), number(math.ceil(high * up) / up)


def span(low: float, high: float) -> str:
    return "--".join(ends(low, high)) if high < 1e5 else f"from {ends(low, low)[0]}"


def time(seconds: float) -> str:
    return duration(seconds).replace(" us", r" $\mu$s").replace(" ", r"\,")


def count(value: int) -> str:
    """Exact, and short where it is a large power."""
    for base in (2, 10):
        if value > 9999 and base ** (power := round(math.log(value, base))) == value:
            return f"${base}^{{{power}}}$"
    return str(value)


def _lines(row: Row, columns: Row) -> int:
    """About how many it takes."""
    most = 1
    for cell, column in zip(row, columns, strict=False):
        if cell.startswith(_WRAPPING) and (share := re.search(r"[\d.]+", column)):
            text = cell.removeprefix(_WRAPPING).replace(_BREAK, "")
            most = max(most, len(textwrap.wrap(text, round(float(share[0]) * _LINE_LETTERS))))
    return most


def _pages(columns: Row, blocks: Sequence[Sequence[Row]]) -> Iterator[list[list[Row]]]:
    """TeX cannot break a table, and what is too tall would run off the page."""
    page: list[list[Row]] = []
    lines = 0
    for rows in blocks:
        page.append([])
        for row in rows:
            height = _lines(row, columns)
            if lines and lines + height > _MOST_LINES:
                yield page
                page, lines = [[]], 0
            page[-1].append(row)
            lines += height
    yield page


def table(title: str, columns: Row, head: Sequence[Row], blocks: Sequence[Sequence[Row]], note: str) -> str:
    """`title` and `note` are text; the cells are LaTeX. A rule stands between two blocks of rows."""
    return "".join(
        _TABLE.render(
            title=wrapping(f"{title} (continued)" if number else title),
            columns=columns,
            blocks=[head, *page],
            note=latex_safe(note),
        )
        for number, page in enumerate(_pages(columns, blocks))
    )


def macros(comment: str, named: Mapping[str, str], keyed: Mapping[str, str]) -> str:
    r"""`\ksName` for each of `named`, and `\ksValue{key}`, which stops LaTeX at a key that the run lacks."""
    return _MACROS.render(comment=" ".join(comment.split()), named=named, keyed=keyed)
