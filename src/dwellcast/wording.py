"""Numbers, counts and lists as people read them."""

from collections.abc import Iterable
from math import isfinite

MINUS = "\u2212"
_SYMBOLS = {"USD": "$", "GBP": "£", "EUR": "€", "KRW": "₩", "JPY": "¥", "AUD": "A$", "CAD": "C$", "SGD": "S$"}


def cell(value: object) -> str:
    """A table's cell: three or more significant figures for a number, and nothing for a missing value."""
    if isinstance(value, float):
        size = abs(value)
        return (
            "" if value != value else f"{value:z,.{0 if size >= 1000 else 1 if size >= 10 else 2 if size >= 1 else 3}f}"
        )
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else str(value)


def signed(fraction: float | None, decimals: int = 1) -> str:
    """A change as a percentage with its sign; a dash if it is unknown."""
    if fraction is None or not isfinite(fraction):
        return "\u2013"
    text = f"{fraction:+.{decimals}%}".replace("-", MINUS)
    return text if round(100 * fraction, decimals) else text[1:]


def higher(fraction: float) -> str:
    """`5.2% higher`, `0.3% lower` or `no higher`."""
    return f"{abs(fraction):.1%} {'higher' if fraction > 0 else 'lower'}" if round(fraction, 3) else "no higher"


def chance(probability: float, least: float = 0.01) -> str:
    """Never nearer than `least` to 0% or 100%, which no forecast can claim."""
    if probability < least:
        return f"under {least:.0%}"
    return f"over {1 - least:.0%}" if probability > 1 - least else f"{probability:.0%}"


def symbol(currency: str | None) -> str:
    """What goes before an amount. Nothing for a unit that has no symbol, such as `10,000 KRW`."""
    return _SYMBOLS.get(currency or "", "")


def money(amount: float, currency: str | None) -> str:
    """An amount to four significant figures, with its symbol if it has one."""
    return f"{symbol(currency)}{float(f'{amount:.4g}'):,.15g}"


def quoted(text: object) -> str:
    """A cell's text for a message."""
    return f'"{text}"' if len(str(text)) <= 60 else f'"{str(text)[:57]}..."'


def listed(items: Iterable[object], most: int = 8, separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    texts = [str(item) for item in items]
    return separator.join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def in_prose(items: list[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
