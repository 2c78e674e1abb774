"""Comparing and tidying the text that people type."""

import re
import unicodedata

import polars as pl

MISSING = [
    *("", "-", "--", "\u2013", "\u2014", ".", "..", "...", ":", "*", "?", "x", "[x]", "c", "[c]", "np", "n.p."),
    *("na", "n/a", "n.a.", "n.a", "<na>", "nan", "nat", "null", "none", "missing", "unknown", "not available", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
]
"""What stands for a missing number or date, in lower case."""
NO_LABEL = [text for text in MISSING if text not in ("x", "c", "np", "na", "nat", "none")]


def fold(text: str) -> str:
    """Only the letters and digits, in lower case, so that `Sale Price` and `sale_price` are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold().replace("&", "and"))


def bare(name: str) -> str:
    """`fold`, less what is in brackets: `Price (GBP)` is `price`."""
    return fold(re.sub(r"\([^()]*\)|\[[^][]*\]", "", unicodedata.normalize("NFKC", name))) or fold(name)


def words(name: str) -> set[str]:
    """The words of a column's or a file's name, however they are joined."""
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def tidy(label: str) -> str:
    """A region as it was meant: no padding, plain spaces, composed accents."""
    return unicodedata.normalize("NFC", label).replace("\xa0", " ").replace("\0", "").strip()


def tidied(labels: pl.Series) -> pl.Series:
    """`tidy` for a column of many different labels. An empty one is null."""
    labels = labels.str.strip_chars().replace("", None)
    if (labels.str.len_bytes() != labels.str.len_chars()).any():
        labels = labels.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    return labels


def known_labels(labels: pl.Series) -> pl.Series:
    """`tidied`, with null for what stands for a missing label. A letter such as `C`, or `none`, is a label."""
    labels = tidied(labels)
    return labels.set(labels.str.to_lowercase().is_in(NO_LABEL).fill_null(False), None)


def comparable(labels: pl.Expr) -> pl.Expr:
    """One form for labels that differ only in letter case, spacing or a last full stop."""
    form = labels.cast(pl.String).str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
    return form.str.replace_all("\u2019", "'").str.strip_chars().str.strip_suffix(".")


def as_text(name: str, kind: pl.DataType) -> pl.Expr:
    """A column of any type as text. A code that was stored as 6520.0 is `6520`."""
    if kind.is_nested() or kind in (pl.Object, pl.Binary, pl.Duration):
        return pl.lit(None, pl.String).alias(name)
    if kind.is_float():
        return pl.col(name).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return pl.col(name).cast(pl.String)
