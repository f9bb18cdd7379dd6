import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from importers.logs import ALL_LOGS, CLPEAK_1

from kernelsweep.core.errors import UserError
from kernelsweep.importers.numbers import NumberStyle, parse_grouped

pytestmark = pytest.mark.slow

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)

logs = st.sampled_from(sorted(ALL_LOGS)).map(ALL_LOGS.get)
foreign_lines = st.sampled_from([line for log in ALL_LOGS.values() for line in log.splitlines(keepends=True)])
fragments = st.sampled_from(
    [*',;:"\n\t -.<>[]()%|', "", "inf", "1e999", "9" * 400, "\0", "```", "²", "1,234"]
)


@st.composite
def damaged_logs(draw):
    log = draw(logs)
    for _ in range(draw(st.integers(1, 5))):
        start = draw(st.integers(0, len(log)))
        log = log[:start] + draw(fragments | foreign_lines) + log[start + draw(st.integers(0, 20)) :]
    return log


@seeded
@given(damaged_logs() | st.binary())
def test_any_file_gives_sound_rows_or_a_message(read, content):
    try:
        rows = read(content)
    except UserError as error:
        assert "run.log" in str(error)
        return
    assert rows
    for row in rows:
        assert row.status == ("invalid" if row.value is None else "ok")
        assert row.value is None or 0 <= row.value < math.inf


@seeded
@given(logs, st.data())
def test_driver_messages_between_lines_change_nothing(read, log, data):
    messages = [
        "MESA: warning: 2 stalls",
        "libEGL warning: no DRI3",
        "[drm] reset",
        "==WARNING== clocks vary",
    ]
    lines = log.splitlines()
    lines.insert(data.draw(st.integers(0, len(lines))), data.draw(st.sampled_from(messages)))
    assert read("\n".join(lines)) == read(log)


@seeded
@given(st.integers(1, 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numbers_round_trip(read, hundredths, separators):
    value = hundredths / 100
    text = f"{value:,.2f}".translate(str.maketrans(",.", separators))
    assert parse_grouped(text) == NumberStyle([text]).parse(text, line=1) == value
    assert read(CLPEAK_1.replace("10.50", text))[0].value == value
