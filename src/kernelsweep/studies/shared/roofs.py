"""The cells that measure a device's roofs. With them, any kernel's rate can be flagged `above_roof`."""

from kernelsweep.core.study import Entry, Outline


def roof_entries(outline: Outline) -> list[Entry]:
    return [entry for entry in outline.running("roofline") if entry.cell.algorithm == "roof"]
