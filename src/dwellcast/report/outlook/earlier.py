"""An earlier forecast and the data that it was made from: an old report's, or last period's made again."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from jaxtyping import Float

from dwellcast import output
from dwellcast.data.calendar import Frequency, spacing
from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.result import Forecast

EDGES = ("price", "price_lo80", "price_hi80")
_NUMBERS = (*EDGES, "volume", "lat", "lon")


@dataclass(frozen=True, kw_only=True, eq=False)
class Earlier:
    panel: Panel
    prices: Float[np.ndarray, "edge region horizon"]
    """The `EDGES`, from the period after the panel's last."""
    folder: Path | None = None
    """Where it was published, if it was."""

    @classmethod
    def of(cls, forecast: Forecast) -> Earlier:
        return cls(panel=forecast.panel, prices=np.stack([forecast.columns[edge] for edge in EDGES]))


def read_report(folder: output.PathLike) -> Earlier:
    """From the panel.csv and forecast.csv that any version's `run` wrote."""
    folder = Path(folder).expanduser()
    folder = folder.parent if folder.is_file() else folder
    history, table = _table(folder / "panel.csv", "price"), _table(folder / "forecast.csv", *EDGES)
    quarterly = spacing(pl.concat([history["period"], table["period"]]).unique().to_numpy()) == 3
    panel = Panel.from_table(history, frequency=Frequency.QUARTERLY if quarterly else Frequency.MONTHLY)
    table = table.filter(pl.col("region").is_in(panel.regions))
    steps = panel.frequency.number(table["period"].to_numpy()) - panel.frequency.number(panel.day(panel.length))
    if not len(steps) or steps.min() < 0:
        raise DwellcastError(
            f"{folder / 'forecast.csv'} does not follow on from the panel.csv beside it. "
            "Give --since a folder as `dwellcast run` left it."
        )
    prices = np.full((len(EDGES), len(panel.regions), steps.max() + 1), np.nan)
    prices[:, panel.rows_of(table["region"]), steps] = table.select(EDGES).to_numpy().T
    return Earlier(panel=panel, prices=prices, folder=folder)


def _table(path: Path, *needed: str) -> pl.DataFrame:
    remedy = "Give --since the folder of an earlier `dwellcast run`, with its panel.csv and forecast.csv unchanged."
    if not path.is_file():
        raise DwellcastError(f"there is no {path}. {remedy}")
    kinds = dict.fromkeys(_NUMBERS, pl.Float64())
    try:
        table = pl.read_csv(path, infer_schema=False, schema_overrides=kinds, glob=False)
        table = table.select(*dict.fromkeys(["region", "period", *needed, *(n for n in _NUMBERS if n in table)]))
        table = table.with_columns(pl.col("period").str.to_date("%Y-%m-%d"))  # A spreadsheet's 1/3/2024 is ambiguous.
    except (OSError, pl.exceptions.PolarsError):
        raise DwellcastError(f"{path} is not as `dwellcast run` wrote it. {remedy}") from None
    return table.with_columns(output.unguarded(table["region"])).drop_nulls(["region", "period"])
