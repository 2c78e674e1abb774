"""`dwellcast inspect`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from dwellcast.cli import terminal
from dwellcast.cli.sources import reads_sources

if TYPE_CHECKING:
    from dwellcast.reading.result import Reading


@partial(reads_sources, warn=False)
def inspect(reading: Reading) -> None:
    """Say what was read, chosen, dropped and missing."""
    terminal.say("\n".join(reading.lines()))
