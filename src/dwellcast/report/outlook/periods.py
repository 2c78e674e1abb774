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


def year_end(forecast: Forecast) -> str:
    """The period that the outlook speaks of: a year ahead, or the last if that is sooner."""
    return when(forecast.panel, forecast.panel.length + forecast.ahead - 1)


def last_period(forecast: Forecast) -> str:
    return when(forecast.panel, forecast.panel.length + forecast.horizon - 1)
