"""The `inspect` and `read` verbs."""

from typing import Unpack

from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.reading.options import ReadOptions, Source
from dwellcast.reading.pipeline import load
from dwellcast.reading.result import Reading


def inspect(*sources: Source, **options: Unpack[ReadOptions]) -> Reading:
    """Read the sources, with an account of what was read, chosen, dropped and missing. Print it to see that."""
    return load(*sources, **options)


def read(*sources: Source, **options: Unpack[ReadOptions]) -> Panel | Sales:
    """Read the sources into one Panel, or Sales if they hold one row a sale."""
    return load(*sources, **options).data
