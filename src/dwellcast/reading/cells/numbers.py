"""Numbers, however they are typed: `$545K`, `1.234,5`, `(12)`, `41,500`."""

from __future__ import annotations

from dataclasses import dataclass, field

import polars as pl

from dwellcast.reading.cells.text import MISSING
from dwellcast.reading.conventions import DecimalMark

CURRENCY = r"(?:US|AU?|CA?|S|NZ|HK|R)?\$|[£€¥₩₹]|USD|GBP|EUR|AUD|CAD|SGD|KRW|NZD|CHF|SEK|NOK|DKK|JPY|만원|원"
UNITS = rf"(?i){CURRENCY}|m[2²]|㎡|sq\.? ?(?:m|ft)|ft2|°"
_SCALES = {"k": "e3", "mm": "e6", "m": "e6", "bn": "e9"}
_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (r"\.", ","), "comma": (",", r"\.")}


class Ambiguous(Exception):
    """Nothing in the table says whether the mark in `text` is a decimal mark or separates thousands."""

    def __init__(self, text: str) -> None:
        super().__init__(
            f"in {text}, the mark could be a decimal mark or separate thousands, and no other number settles it. "
            "Pass --decimal point or --decimal comma"
        )
        self.text = text.partition("e")[0]


@dataclass
class NumberReader:
    """Reads a table's numeric columns, batch after batch, holding to the decimal marks that it first finds."""

    decimal: DecimalMark | None = None
    separator: str | None = None
    whole: tuple[str, ...] = ()
    """The columns that are known to hold whole numbers."""
    marks: dict[str, DecimalMark] = field(default_factory=dict)

    def __call__(self, table: pl.DataFrame) -> pl.DataFrame:
        """Each column as Float64: null where a cell is empty or says so, NaN where it is not a finite number."""
        plain = {column.name: self._plain(column) for column in table}
        typed = {name: _cleaned(table[name]) for name, column in plain.items() if column is None}
        for name in table.select(pl.col(pl.String)).columns if typed and not self.decimal else ():
            if name not in self.marks and (mark := _evident(typed.get(name, table[name]), name)):
                self.marks[name] = mark
        numbers = {name: _parsed(column, self._mark(column)) for name, column in typed.items()}
        finite = pl.when(pl.all().is_infinite()).then(float("nan")).otherwise(pl.all()).name.keep()
        return pl.DataFrame(plain | numbers).select(finite)

    def leniently(self, column: pl.Series) -> pl.Series:
        """One column, null wherever it is not a number. A doubtful mark is a decimal one, if the separator allows."""
        try:
            return self(column.to_frame()).to_series().fill_nan(None)
        except Ambiguous:
            return NumberReader("comma" if self.separator == ";" else "point").leniently(column)

    def _plain(self, column: pl.Series) -> pl.Series | None:
        """The column, if it is already numeric or written as a program would write it."""
        if column.dtype.is_numeric() or column.dtype == pl.Null:
            return column.cast(pl.Float64).fill_nan(None)
        column = column.cast(pl.String)
        mark = self.decimal or self.marks.get(column.name)
        numbers = column.cast(pl.Float64, strict=False)
        if mark == "comma" or numbers.null_count() > column.null_count():
            return None
        doubtful = not mark and (self.separator != "," or column.name in ("volume", *self.whole))
        if doubtful and column.filter(numbers < 1000).str.contains(r"^[1-9]\d{0,2}\.\d{3}$").any():
            return None
        return numbers.fill_nan(None)

    def _mark(self, column: pl.Series) -> DecimalMark:
        """The decimal mark of a column, which may hold only numbers such as 141,777 or 141.777."""
        if mark := self.decimal or self.marks.get(column.name):
            return mark
        marked = column.filter(column.str.contains(r"^-?\d+[.,]\d{3}(e\d)?$"))
        if marked.is_empty():
            return "point"
        comma = "," in marked[0]
        if len(set(self.marks.values())) == 1 and column.name not in self.whole:
            return next(iter(self.marks.values()))
        if column.name in ("volume", *self.whole):  # In a whole number, the mark separates thousands.
            return "point" if comma else "comma"
        if self.separator is None:  # A workbook's own numbers have a point, and never end in a zero after it.
            doubtful = not comma and marked.str.ends_with("0").any()
        else:
            doubtful = self.separator == ";" or (self.separator != "," and not comma)
        if doubtful:
            raise Ambiguous(marked[0])
        return "point"


def _cleaned(column: pl.Series) -> pl.Series:
    """Without currency, units and spaces; with the sign in front and a suffix such as K as an exponent."""
    text = pl.first().cast(pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    number = (
        pl.first()
        .str.replace_all(UNITS, "")
        .str.replace_all(r"(\d)[ '\u2019](\d{3})", "${1}${2}")
        .str.replace_all(r"(\d)[ '\u2019](\d{3})", "${1}${2}")
        .str.replace_all("[\u2212\u2013]", "-")
        .str.strip_chars(" '+")
        .str.replace(r"[.,]-$", "")
        .str.replace(r"^(?:\(\s*([^()]+?)\s*\)|([^-]+)-|-\s+(.+))$", "-${1}${2}${3}")
    )
    for suffix, exponent in _SCALES.items():
        number = number.str.replace(rf"(\d) ?{suffix}$", f"${{1}}{exponent}")
    known = pl.when(~pl.first().is_in(MISSING)).then(pl.first())
    return column.to_frame().select(text).select(known).select(number).select(known).to_series()


def _pattern(mark: DecimalMark) -> str:
    decimal, group = _MARKS[mark]
    return rf"^-?(\d*|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})({decimal}\d*)?(e[-+]?\d+)?$"


def _evident(column: pl.Series, name: str) -> DecimalMark | None:
    """The decimal mark under which more of the column's cells are numbers."""
    point, comma = (column.str.contains(_pattern(mark)).sum() for mark in _MARKS)
    if point == comma and name in ("lat", "lon") and column.str.contains("[.,]").any():
        return "comma" if column.str.contains(",").any() else "point"
    return None if point == comma else "point" if point > comma else "comma"


def _parsed(column: pl.Series, mark: DecimalMark) -> pl.Series:
    decimal, group = _MARKS[mark]
    number = pl.first().str.replace_all(group, "").str.replace(decimal, ".").cast(pl.Float64, strict=False)
    valid = pl.when(pl.first().str.contains(_pattern(mark))).then(number).fill_null(float("nan"))
    return column.to_frame().select(pl.when(pl.first().is_not_null()).then(valid)).to_series()
