"""The `reconstruct` verb."""

from typing import Unpack

from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.reading.options import ReadOptions, Source
from dwellcast.reading.pipeline import load
from dwellcast.reconstruction import index
from dwellcast.reconstruction.history import History
from dwellcast.reconstruction.methods import StateSpace, method_named
from dwellcast.reconstruction.result import Reconstruction


def reconstruct(
    *sources: Source,
    by: str = "unit",
    method: str = StateSpace.name,
    as_of: bool = False,
    min_observations: int = 1,
    window: int | None = None,
    **options: Unpack[ReadOptions],
) -> Reconstruction | Panel:
    """Turn sales into a monthly series for every unit, or with `by="region"` into a constant-quality index.

    With `as_of`, no month's value uses a later sale. `min_observations` leaves out units that sold in fewer months,
    and `window` is the smoothing of the `volatility-aware` method. Either result has `to_polars()`.
    """
    if by not in ("unit", "region"):
        raise DwellcastError(f"cannot reconstruct by {by!r}. Choose unit or region.")
    chosen = method_named(method, min_observations=min_observations, window=window)
    if by == "region" and chosen != StateSpace():
        raise DwellcastError("the regional index has one method and uses every sale. Leave out the units' settings.")
    sales = load(*sources, **options).data
    if not isinstance(sales, Sales):
        raise DwellcastError("this is already a series for each region. Give a table with one row for each sale.")
    if by == "region":
        return index.regional_panel(sales, as_of=as_of)
    return chosen.reconstruct(History.from_sales(sales), as_of=as_of)
