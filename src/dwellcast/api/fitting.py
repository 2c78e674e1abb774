"""The fitted model that a verb works with: trained now, or saved earlier."""

from __future__ import annotations

from dataclasses import replace

from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import FittedModel, Model, checked_horizon
from dwellcast.forecasting.registry import DEFAULT, get_model
from dwellcast.output import PathLike


def choose(model: str | Model | None, saved: PathLike | None) -> Model | FittedModel:
    """Quick, so that a wrong name or a damaged file is refused before any data is read."""
    if saved is None:
        return get_model(model or DEFAULT)
    if model is not None:
        raise DwellcastError("a saved model is already chosen. Leave out either --model or --load.")
    from dwellcast.storage.files import load_model

    return load_model(saved)


def ready(model: Model | FittedModel, panel: Panel, horizon: int | None) -> FittedModel:
    """A fitted model keeps its own horizon, unless another within its reach is asked for."""
    if isinstance(model, Model):
        return model.fit(panel, horizon=horizon)
    reach = max(model.horizon, model.frequency.per_year)
    if horizon is not None and checked_horizon(horizon, model.frequency) > reach:
        raise DwellcastError(f"the saved model reaches {reach} {model.frequency.noun}s ahead. Fit it again for more.")
    return replace(model, horizon=horizon or model.horizon)
