"""The `dwellcast` command. Modules under `cli` import the library inside their functions, to keep `--help` quick."""

import os
import sys
from contextlib import suppress

import platformdirs
import typer

from dwellcast.cli.anomalies import anomalies
from dwellcast.cli.backtest import backtest
from dwellcast.cli.bubbles import bubbles
from dwellcast.cli.explain import explain
from dwellcast.cli.forecast import forecast
from dwellcast.cli.inspect import inspect
from dwellcast.cli.reconstruct import reconstruct
from dwellcast.cli.risk import risk
from dwellcast.cli.run import run
from dwellcast.cli.simulate import simulate
from dwellcast.cli.study import studies
from dwellcast.cli.value import value
from dwellcast.errors import DwellcastError

app = typer.Typer(
    help="Housing forecasts with honest bands, and the reasons behind them.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(run)
app.command()(inspect)
app.command()(forecast)
app.command()(risk)
app.command()(explain)
app.command()(anomalies)
app.command()(bubbles)
app.command()(backtest)
app.command()(value)
app.command()(reconstruct)
app.command()(simulate)
app.add_typer(studies, name="study")


def _keep_compiled_code() -> None:
    """Have JAX keep what it compiles between runs. Only the command does this: a library leaves JAX's settings be."""
    with suppress(OSError):
        folder = platformdirs.user_cache_path("dwellcast") / "compiled"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")


def main() -> None:
    """Run the command. What the user can put right ends in one message, not a traceback."""
    _keep_compiled_code()
    for stream in (sys.stdout, sys.stderr):
        # A Windows code page has no Korean.
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except DwellcastError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(1)
