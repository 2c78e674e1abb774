"""The `reconstruct` verb."""

from typing import Unpack

from dwellcast.data.calendar import Frequency
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.reading.options import ReadOptions, Source
from dwellcast.reading.pipeline import load
from dwellcast.reconstruction.history import History
from dwellcast.reconstruction.index.result import Index
from dwellcast.reconstruction.methods import StateSpace, method_named
from dwellcast.reconstruction.result import Reconstruction


def reconstruct(
    *sources: Source,
    by: str = "unit",
    method: str = StateSpace.name,
    as_of: bool = False,
    min_observations: int = 1,
    window: int | None = None,
    base: int | str | None = None,
    quarterly: bool = False,
    **options: Unpack[ReadOptions],
) -> Reconstruction | Index:
    """Turn sales into a monthly series for every unit, or with `by="region"` into a constant-quality index.

    With `as_of`, no month's value uses a later sale. `min_observations` leaves out units that sold in fewer months,
    and `window` is the smoothing of the `volatility-aware` method. An index is a Panel with standard errors; it may be
    `quarterly`, and average 100 over a `base` such as 2020 or "2020-Q1". Either result has `to_polars()`.
    """
    if by not in ("unit", "region"):
        raise DwellcastError(f"cannot reconstruct by {by!r}. Choose unit or region.")
    if by == "region" and (min_observations != 1 or window is not None):
        raise DwellcastError("the regional index uses every sale. Leave out --min-observations and --window.")
    if by == "unit" and (base is not None or quarterly):
        raise DwellcastError("a base and quarters go with the regional index. Add --by region.")
    chosen = method_named(method, min_observations=min_observations, window=window) if by == "unit" else None
    sales = load(*sources, **options).data
    if not isinstance(sales, Sales):
        raise DwellcastError("this is already a series for each region. Give a table with one row for each sale.")
    if chosen:
        return chosen.reconstruct(History.from_sales(sales), as_of=as_of)
    return Index.of(sales, method=method, base=base, frequency=Frequency.QUARTERLY if quarterly else None, as_of=as_of)
