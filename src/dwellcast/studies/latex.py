"""Tables for a paper, in the style of the booktabs package. Text stays text."""

from collections.abc import Iterable

import polars as pl

from dwellcast.wording import cell

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "²": r"$^2$", "†": r"\dag{}"}
    | dict.fromkeys(map(chr, range(32)), " ")
)


def to_latex(table: pl.DataFrame) -> str:
    """A `tabular`, with numbers rounded as they are on the page."""
    alignment = "".join("r" if kind.is_numeric() else "l" for kind in table.dtypes)
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", _row(table.columns), r"\midrule"]
    return "\n".join([*head, *map(_row, table.iter_rows()), r"\bottomrule", r"\end{tabular}", ""])


def _row(values: Iterable[object]) -> str:
    return " & ".join(cell(value).translate(_ESCAPES) for value in values) + r" \\"
