"""What launchers, loggers and CI services put before every line, and whose line that makes it."""

import re
from collections import Counter
from typing import NamedTuple

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_DATE = r"(?:\d{4}[-/])?\d\d[-/]\d\d"
_MOMENT = rf"(?:{_DATE}[T ])?{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
_END = r"(?: |$)"
_TAG = r"(?P<tag>[^:(\s][^:(]{0,63}?)"

# These say nothing of who wrote the line.
_MARGIN = re.compile(
    "|".join(
        (
            r"> *|[-*] +",  # block quotes and bullets
            rf"(?:[^\t]+\t[^\t]+\t)?\d{{4}}-\d\d-\d\dT{_CLOCK}Z(?: \d\d[OE]\b\+?)? *",  # GitHub and GitLab
            rf"\[{_MOMENT}\]:? *|{_MOMENT}:?{_END} *",
            rf"[A-Z][a-z]{{2}} +\d\d? {_CLOCK}{_END} *",  # ts
            r"\[ *\d+\.\d{3,6}\] *",  # seconds since the start
        )
    )
)
# The named groups tell one writer from another.
_LABELS = [
    re.compile(pattern)
    for pattern in (
        # logcat: threadtime, time and brief; Android Studio, new and old
        rf"{_DATE} {_CLOCK} +(?P<process>\d+) +\d+ [VDIWEF] {_TAG} *:{_END}",
        rf"(?:{_DATE} {_CLOCK} )?[VDIWEF]/{_TAG} *\( *(?P<process>\d+)\):{_END}",
        rf"{_DATE} {_CLOCK} +(?P<process>\d+)-\d+ +(?P<tag>\S+) +\S+ +[VDIWEF]{_END}",
        rf"{_DATE} {_CLOCK} +(?P<process>\d+)-\d+/\S+ [VDIWEF]/{_TAG}:{_END}",
        rf"[A-Z][a-z]{{2}} +\d\d? {_CLOCK} (?P<host>\S+) (?P<process>[^\s\[]+\[\d+\]):{_END}",  # the journal
        r"\[(?P<rank>[\w.@-]+,\d+)\] ?<std(?:out|err)>:",  # Open MPI
        rf"(?P<rank>\d+):{_END}",  # srun -l, ctest
        rf"\[(?P<rank>(?:rank ?)?\d+)\]:?{_END}(?![^@\s]+@\S+$)",  # MPICH; not Nsight Compute's process line
        rf"(?P<service>[\w.-]+[-_]\d+) +\|{_END}|\[(?P<pod>pod/\S+)\]{_END}",  # Compose, kubectl
        rf"#(?P<step>\d+) \d+\.\d+{_END}",  # docker build
    )
]
# Any word may be a host's name, as pdsh prints it, so this counts only where most lines have one.
_HOST = re.compile(rf"([A-Za-z][\w.-]*):{_END}")
_LEAST_LINES_OF_A_HOST = 3


class Prefixed(NamedTuple):
    writer: str
    text: str


def _split(text: str) -> Prefixed:
    writers: list[str] = []
    position = 0
    while True:
        label = next(filter(None, (pattern.match(text, position) for pattern in _LABELS)), None)
        if not (found := label or _MARGIN.match(text, position)):
            return Prefixed(" ".join(writers), text[position:])
        writers += filter(None, found.groupdict().values())
        position = found.end()
        while text.startswith(" ", position):
            position += 1


def without_prefixes(texts: list[str]) -> list[Prefixed]:
    """Each line with its writer, which is empty for a line that names none."""
    lines = list(map(_split, texts))
    hosts = [_HOST.match(line.text) for line in lines]
    counts = Counter(found[1] for found in hosts if found)
    frequent = {host for host, count in counts.items() if count >= _LEAST_LINES_OF_A_HOST}
    if 2 * sum(counts[host] for host in frequent) > len(lines):
        for index, (line, found) in enumerate(zip(lines, hosts, strict=True)):
            if found and found[1] in frequent:
                rest = _split(line.text[found.end() :].lstrip(" "))
                lines[index] = Prefixed(f"{line.writer} {found[1]} {rest.writer}", rest.text)
    # A label between lines that have none is the number of a heading.
    labelled = [False, *(bool(line.writer) for line in lines), False]
    return [
        line if labelled[index] or labelled[index + 2] else line._replace(writer="")
        for index, line in enumerate(lines)
    ]
