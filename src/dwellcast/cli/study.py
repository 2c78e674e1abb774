"""`dwellcast study`, with a command for each registered study."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dwellcast.cli import terminal
from dwellcast.cli.options import Scheduler
from dwellcast.cli.sources import reads_sources
from dwellcast.errors import DwellcastError
from dwellcast.studies.registry import STUDIES

if TYPE_CHECKING:
    from dwellcast.reading.result import Reading

studies = typer.Typer(help="Repeat a paper's experiments on your data.", no_args_is_help=True, rich_markup_mode=None)


def _command(name: str) -> Callable[..., None]:
    @reads_sources
    def command(
        reading: Reading,
        out: Annotated[Path, typer.Option(metavar="DIR", help="Where results go.")] = Path(f"study-{name}"),
        quick: Annotated[bool, typer.Option("--quick", help="A short run, to check that it works.")] = False,
        latex: Annotated[bool, typer.Option("--latex", help="Write the tables as LaTeX too.")] = False,
        scheduler: Scheduler = None,
        settings: Annotated[
            list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a setting. May be repeated.")
        ] = None,
    ) -> None:
        from dwellcast.api.study import study
        from dwellcast.studies.result import PAGE

        changes = dict(map(_pair, settings or []))
        result = study(name, reading, out=out, quick=quick, latex=latex, scheduler=scheduler, settings=changes)
        terminal.say(f"{result.sections[0].title}{' (a quick run: not results)' * quick}\n")
        terminal.show_table(result.to_polars(), most=40)
        if result.resumed:
            terminal.say(f"\nCells taken from an earlier run: {result.resumed:,}.")
        terminal.say(f"\nWrote {len(result.tables)} tables and {out / PAGE}.")

    return command


def _pair(setting: str) -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise DwellcastError(f'--set "{setting}" has no value. Write it as NAME=VALUE.')
    return name.strip(), value.strip()


for _name, (_, _help) in STUDIES.items():
    studies.command(_name, help=_help)(_command(_name))
