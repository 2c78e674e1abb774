"""The `explain` verb."""

from collections.abc import Sequence
from typing import Unpack

from dwellcast.api.sources import as_panel
from dwellcast.errors import DwellcastError
from dwellcast.explanation.result import Explanation, explain_forecast
from dwellcast.forecasting.model import Model
from dwellcast.forecasting.registry import DEFAULT, get_model
from dwellcast.reading.load import load
from dwellcast.reading.options import ReadOptions, Source


def explain(
    *sources: Source,
    region: str | Sequence[str] | None = None,
    horizon: int | None = None,
    model: str | Model = DEFAULT,
    **options: Unpack[ReadOptions],
) -> Explanation:
    """Elasticities of each region's forecast to its own past prices and volumes. The model is fitted on all regions."""
    chosen = get_model(model)
    if not chosen.differentiable:
        raise DwellcastError(f"{chosen.name} has no elasticities. Use ex-kan or ex-kan-paper.")
    panel = as_panel(load(*sources, **options).data)
    rows = panel.rows_of([region] if isinstance(region, str) else region) if region else None
    return explain_forecast(chosen.fit(panel, horizon=horizon), panel, rows)
