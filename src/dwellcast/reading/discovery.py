"""Sources to the tables in them, each with its layout. No table's rows are read yet."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from dwellcast.data import texas
from dwellcast.data.panel import Panel
from dwellcast.data.sales import COLUMNS, Sales
from dwellcast.errors import DwellcastError
from dwellcast.reading import own_outputs
from dwellcast.reading.formats.sheet import Sheet, from_frame
from dwellcast.reading.layouts import column_roles
from dwellcast.reading.layouts.declaration import Layout
from dwellcast.reading.layouts.recognition import recognise, titled
from dwellcast.reading.layouts.table import long
from dwellcast.reading.options import ReadOptions, Source
from dwellcast.reading.refusals import Unrecognised
from dwellcast.reading.result import Reading, SetAside
from dwellcast.reading.rows.parsing import Part
from dwellcast.reading.sources import Opened, Opener
from dwellcast.wording import listed


@dataclass
class Gathered:
    parts: list[Part] = field(default_factory=list)
    indicators: list[Part] = field(default_factory=list)
    """The tables that hold a leading indicator, and neither prices nor numbers of sales."""
    paths: list[Path] = field(default_factory=list)
    places: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The coordinates that came with sales which had already been read."""
    surroundings: list[Panel] = field(default_factory=list)
    """Panels that had already been read, with groups or covariates that their rows do not carry."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def gather(sources: tuple[Source, ...], options: ReadOptions) -> Gathered:
    """Each source must hold a table. Whatever else a folder, an archive or a workbook holds is set aside."""
    opener, names = Opener(options), column_roles.requested(options.get("columns"))
    found = Gathered(paths=opener.paths, warnings=opener.warnings)
    groups: list[list[Opened]] = []
    for number, source in enumerate(sources, 1):
        if isinstance(source, Reading):
            found.paths += source.paths
            source = source.data
        if isinstance(source, Panel | Sales):
            found.parts.append(_ready(source, type(source).__name__))
            panel = source if isinstance(source, Panel) else source.surroundings
            found.surroundings += (
                [panel] if panel and (panel.groups or panel.covariates or panel.weights is not None) else []
            )
            found.places.update(source.places if isinstance(source, Sales) else {})
        elif isinstance(source, str) and source.lower() == "texas" and not Path(source).exists():
            found.parts.append(_typed(texas.table(), "texas", Layout(name=texas.CREDIT, roles={}, currency="USD")))
        elif group := opener.sheets(source, f"table {number}" if len(sources) > 1 else "table"):
            groups.append(group)
    if opener.skipped:
        found.warnings.append(SetAside(f"skipped what dwellcast wrote earlier: {listed(opener.skipped, 4)}"))
    alone = sum(isinstance(each, Sheet) for group in groups for each in group) == 1 and not found.parts
    for group in groups:
        _add(group, names, alone, found)
    if len(found.parts) == 1 and not alone and groups:  # Its title need not tell it from any other.
        found.parts = [each for each in [_part(found.parts[0].table.sheet, names, True)] if isinstance(each, Part)]
    _check_names(found.parts, names)
    return found


def _add(group: list[Opened], names: dict[str, str], alone: bool, found: Gathered) -> None:
    """The tables of one source."""
    results = [_part(each, names, alone) if isinstance(each, Sheet) else each for each in group]
    parts = [each for each in results if isinstance(each, Part)]
    if not parts:
        raise max((each for each in results if isinstance(each, Unrecognised)), key=lambda error: error.nearness)
    for part in parts:
        only_indicates = part.layout.indicators and not part.layout.roles.keys() & {"price", "volume"}
        (found.indicators if only_indicates else found.parts).append(part)
    # A publisher's workbook is expected to have other sheets.
    expected = all(part.table.sheet.tab and not part.layout.own for part in parts)
    for sheet, refusal in zip(group, results, strict=True):
        if isinstance(refusal, Unrecognised) and expected and isinstance(sheet, Sheet) and sheet.tab:
            found.notes.append(SetAside(f"Not needed: {sheet.name}"))
        elif isinstance(refusal, Unrecognised):
            found.warnings.append(SetAside(f"set aside {refusal.source}, which {refusal.problem}"))


def _part(sheet: Sheet, names: dict[str, str], alone: bool) -> Part | Unrecognised:
    if not alone and own_outputs.is_result(sheet):
        return Unrecognised(sheet.name, "is a result that dwellcast wrote, not a history")
    try:
        table, layout = recognise(sheet, names, alone=alone)
    except Unrecognised as error:
        return error
    return Part(table=table, layout=layout)


def _check_names(parts: list[Part], names: dict[str, str]) -> None:
    for role, name in names.items():
        if not any(
            role in column_roles.named(part.table, names) or titled(part.table.sheet, names) == role for part in parts
        ):
            known = dict.fromkeys(name for part in parts for name in part.table.headings)
            raise DwellcastError(f"--columns {role}={name}: there is no such column. There are: {listed(known, 30)}.")


def _ready(data: Panel | Sales, name: str) -> Part:
    """What has already been read, to be filtered or joined with more."""
    layout = Layout(name="already read", roles={}, sales=isinstance(data, Sales), currency=data.currency, nominal=0)
    if isinstance(data, Panel):
        return _typed(data.to_polars().with_columns(data.as_dated()), name, layout)
    start = min((each.provisional_from for each in data.coverage if each.provisional_from), default=None)
    layout = replace(layout, traits={trait: trait for trait in data.traits}, provisional=lambda _: start)
    return _typed(data.table.select(*(name for name in COLUMNS if name in data.table), *data.traits), name, layout)


def _typed(frame: pl.DataFrame, name: str, layout: Layout) -> Part:
    """A frame whose columns are named after their roles, or are the layout's traits."""
    table = long(from_frame(frame.lazy(), name), frame.columns, 1)
    keys = dict(zip(frame.columns, table.names, strict=True))
    traits = {trait: keys.pop(trait) for trait in layout.traits}
    roles = {"date" if column == "period" else column: key for column, key in keys.items()}
    return Part(table=table, layout=replace(layout, roles=roles, traits=traits))
