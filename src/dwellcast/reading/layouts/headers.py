"""Finding the header of a sheet."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from dwellcast.reading.cells import spellings
from dwellcast.reading.cells.text import MISSING, bare
from dwellcast.reading.formats.sheet import Sheet
from dwellcast.reading.layouts.table import Table, long
from dwellcast.reading.layouts.wide import across, is_figure, periods_among
from dwellcast.reading.refusals import Unrecognised


def locate(sheet: Sheet, known: Collection[str]) -> Table:
    """The table under the row that looks most like a header: the one with the most `known` names, or periods."""
    if not any(map(any, sheet.top)):
        raise Unrecognised(sheet.name, "is empty")

    def score(number: int) -> tuple[int, bool]:
        row = sheet.top[number]
        cells = [cell for cell in row if cell]
        names = len({bare(cell) for cell in cells if not is_figure(cell)} & set(known))
        return (names + len(periods_among(row)) if len(cells) > 1 else 0), len(cells) >= fullest - 1 and len(cells) > 1

    fullest = max(sum(map(bool, row)) for row in sheet.top)
    if (first := _first_row_of_data(sheet, fullest)) is not None:
        return replace(long(sheet, [f"column {n}" for n in range(1, len(sheet.top[0]) + 1)], first), headed=False)
    # The header is no lower than the first full row of figures, so the rest need not be scored.
    figures = (n for n, row in enumerate(sheet.top) if sum(map(is_figure, row)) > max(5, fullest / 2))
    candidates = range(min(len(sheet.top), next(figures, len(sheet.top)) + 3))
    number = max(candidates, key=lambda n: (sum(scored := score(n)), *scored))
    header = sheet.top[number]
    periods = periods_among(header)
    return across(sheet, number, periods) if periods else long(sheet, header, number + 1)


def _first_row_of_data(sheet: Sheet, fullest: int) -> int | None:
    """In a sheet with no header, the first row. It has a date or a year, and figures where the next row has them."""
    full = [n for n, row in enumerate(sheet.top) if sum(map(bool, row)) > max(1, fullest / 2)][:2]
    if sheet.typed or len(full) < 2 or periods_among(first := sheet.top[full[0]]):
        return None
    pairs = [pair for pair in zip(first, sheet.top[full[1]], strict=True) if not {*map(str.lower, pair)} & {*MISSING}]
    alike = all(is_figure(one) == is_figure(other) for one, other in pairs)
    dated = [one for one, other in pairs if alike and spellings.period(one) and spellings.period(other)]
    return full[0] if dated and len(first) - first.count("") > 1 + (not any(map(is_figure, first))) else None


def plain(sheet: Sheet, known: Collection[str]) -> Table:
    """The table, never a wide one, under the first row that has the most `known` names. A frame's are its own."""
    if not any(map(any, sheet.top)):
        raise Unrecognised(sheet.name, "is empty")
    scores = [(len(set(map(bare, row)).intersection(known)), sum(map(bool, row))) for row in sheet.top]
    number = 0 if sheet.typed else scores.index(max(scores))
    return long(sheet, sheet.top[number], number + 1)
