"""The `dwellcast` command. Modules under `cli` import the library inside their functions, to keep `--help` quick."""

import sys

import typer

from dwellcast.cli.inspect import inspect
from dwellcast.cli.reconstruct import reconstruct
from dwellcast.errors import DwellcastError

app = typer.Typer(
    help="Housing forecasts with honest bands, and the reasons behind them.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(inspect)
app.command()(reconstruct)


@app.callback()
def _verbs() -> None:
    pass


def main() -> None:
    """Run the command. What the user can put right ends in one message, not a traceback."""
    try:
        app()
    except DwellcastError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(1)
