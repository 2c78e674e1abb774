"""Progress of long work. The library reports it here; it is drawn only inside `shown`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")
_display: ContextVar[Progress | None] = ContextVar("display", default=None)


@contextmanager
def shown(display: Progress) -> Iterator[None]:
    """Draw the tasks that start inside this block on `display`."""
    token = _display.set(display)
    try:
        with display:
            yield
    finally:
        _display.reset(token)


@contextmanager
def task(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """A bar for the length of the block. Yields the function that advances it."""
    display = _display.get()
    if display is None:
        yield lambda _: None
        return
    bar = display.add_task(description, total=total)
    try:
        yield lambda steps: display.advance(bar, steps)
    finally:
        display.remove_task(bar)


def track(items: Collection[T], description: str) -> Iterator[T]:
    """Yield the items, advancing a bar after each."""
    with task(description, len(items)) as advance:
        for item in items:
            yield item
            advance(1)
