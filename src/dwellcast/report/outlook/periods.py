"""A panel's periods, in words."""

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Panel
from dwellcast.forecasting.result import Forecast

_MONTHS = "January February March April May June July August September October November December"


def when(panel: Panel, column: int) -> str:
    """`July 2024` or `Q3 2024`, whatever the locale."""
    day = panel.day(column)
    part = _MONTHS.split()[day.month - 1] if panel.frequency is Frequency.MONTHLY else f"Q{(day.month + 2) // 3}"
    return f"{part} {day.year}"


def last_period(forecast: Forecast) -> str:
    return when(forecast.panel, forecast.panel.length + forecast.horizon - 1)


def last_year(forecast: Forecast) -> str:
    """The periods that `yearly_growth` averages, in words."""
    end = forecast.panel.length + forecast.horizon
    first = end - min(forecast.horizon, forecast.panel.frequency.per_year)
    return " to ".join(dict.fromkeys(when(forecast.panel, column) for column in (first, end - 1)))
