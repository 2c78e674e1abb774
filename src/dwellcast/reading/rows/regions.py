"""One name for each region across all the files."""

from __future__ import annotations

import polars as pl

from dwellcast.reading.cells.text import comparable
from dwellcast.reading.rows.ledger import Ledger
from dwellcast.reading.rows.parsing import AS_WRITTEN
from dwellcast.wording import listed


def unify(ledger: Ledger, *, sales: bool) -> pl.DataFrame:
    """Rename the rows' regions, and return `region` and `code` for each."""
    if "code" not in ledger.rows:
        pairs = ledger.rows.select(pl.col("region").unique(), code=pl.lit(None, pl.Categorical))
    else:
        pairs = ledger.rows.select("region", "code").unique(maintain_order=True)
    written = pairs.cast(pl.String)
    spelling = _commonest_spellings(ledger, written["region"].unique(), sales)
    label, coded = pl.col("label"), pl.col("code").is_not_null()
    table = written.with_columns(label=pl.col("region").replace(spelling))
    # A code outlasts a change of name, and tells apart two places of one name.
    table = table.with_columns(label=pl.when(coded).then(label.first().over("code")).otherwise(label))
    shared = coded & (pl.col("code").drop_nulls().n_unique().over(label) > 1)
    table = table.with_columns(label=pl.when(shared).then(pl.format("{} ({})", label, "code")).otherwise(label))
    if (table["label"] != table["region"]).any():
        keys = [key for key in ("region", "code") if key in ledger.rows]
        renames = pairs.select(*keys, label=table["label"].cast(pl.Categorical))
        found = ledger.rows.select(keys).join(renames, on=keys, how="left", nulls_equal=True, maintain_order="left")
        ledger.rows.replace_column(ledger.rows.get_column_index("region"), found["label"].alias("region"))
    ledger.forget("code")
    return table.group_by(region="label", maintain_order=True).agg(pl.col("code").drop_nulls().first())


def restore_spellings(ledger: Ledger, named: pl.DataFrame) -> pl.DataFrame:
    """A label that is always written one odd way, say with a trailing space, is a key: it comes back as it was given.

    Where most labels are padded, the padding is the file's and not theirs. Returns `named` with the new spellings.
    """
    for role, column in AS_WRITTEN.items():
        if column not in ledger.rows:
            continue
        rows, written = ledger.rows, pl.col(column)
        labels = rows.group_by(role).agg(written.drop_nulls().first(), steady=written.n_unique() == 1)
        if 2 * labels[column].count() < len(labels):
            given = dict(labels.filter("steady").select(role, column).drop_nulls().rows())
            rows.replace_column(
                rows.get_column_index(role), rows[role].cast(pl.String).replace(given).cast(rows[role].dtype)
            )
            named = named.with_columns(pl.col(f"^{role}$").replace(given))
        ledger.forget(column)
    return named


def _commonest_spellings(ledger: Ledger, regions: pl.Series, sales: bool) -> dict[str, str]:
    """Names that differ only in case, spacing or a full stop are one region, unless a panel has both in one period."""
    key = comparable(pl.col("region"))
    alike = regions.to_frame().filter(pl.len().over(key) > 1)["region"]
    if alike.is_empty():
        return {}
    rows = ledger.rows.filter(pl.col("region").is_in(alike.to_list())).with_columns(key=key)
    if not sales:
        rows = rows.filter((pl.col("region").n_unique().over("key", "date", "_part") == 1).all().over("key"))
    counts = (
        rows.group_by("key", pl.col("region").cast(pl.String)).len().sort("len", "region", descending=[True, False])
    )
    changes = counts.select("region", to=pl.col("region").first().over("key")).filter(pl.col("region") != pl.col("to"))
    if len(changes):
        ledger.warnings.append(f"read as one region: {listed((f'{a} and {b}' for a, b in changes.rows()), 3, '; ')}")
    return dict(changes.rows())
