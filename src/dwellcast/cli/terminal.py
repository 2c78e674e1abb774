"""Tables, lines and progress bars in the terminal. Users' text is printed as text, never as markup."""

from __future__ import annotations

import os
import re
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

import typer

from dwellcast import progress
from dwellcast.wording import cell

if TYPE_CHECKING:
    import polars as pl


def printable(text: str) -> str:
    """The text without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def say(text: str = "", *, err: bool = False) -> None:
    _echo(printable(text), err=err)


def _echo(text: str, *, err: bool = False) -> None:
    """A reader that stops early, as `head` does, ends the printing and not the work: files are still written."""
    try:
        typer.echo(text, err=err)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())


def progress_bars() -> AbstractContextManager[None]:
    """Show the library's progress inside this block, unless output is piped."""
    if not (sys.stdout.isatty() and sys.stderr.isatty()):
        return nullcontext()
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    return progress.shown(Progress(*columns, console=Console(stderr=True), transient=True))


def show_table(table: pl.DataFrame, *, most: int = 20) -> None:
    """Print the first rows, and say how many more there are."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column(name, justify="right" if kind.is_numeric() else "left") for name, kind in table.schema.items()]
    shown = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in table.head(most).iter_rows():
        shown.add_row(*(printable(cell(value)) for value in row))
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200)
    with console.capture() as drawn:
        console.print(shown)
    _echo(drawn.get().rstrip("\n"))
    if len(table) > most:
        say(f"... and {len(table) - most:,} more rows")
