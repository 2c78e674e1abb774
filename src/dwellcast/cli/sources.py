"""The SOURCE... argument and the reading options, which every command that reads data shares."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from dwellcast.cli import terminal
from dwellcast.reading.conventions import DateOrder, DecimalMark

_SOURCES = Annotated[
    list[str], typer.Argument(metavar="SOURCE", help="Files, folders, or a name: texas, zillow, uk-hpi, fhfa, bis.")
]
_OPTIONS: dict[str, tuple[Any, str, str]] = {
    "columns": (
        list[str],
        "ROLE=NAME,...",
        "Name the columns, as in price=Amount,region=Town,date=Sold. May be repeated.",
    ),
    "where": (list[str], "COLUMN=VALUES", "Keep some rows, as in type=F,T or date=2015..2020. May be repeated."),
    "places": (str, "FILE", "Latitudes and longitudes, joined to the regions by code or name."),
    "covariates": (list[str], "FILE[:COLUMN]", "Another series, such as a mortgage rate. May be repeated."),
    "scenario": (list[str], "FILE[:COLUMN]", "Future values of those series, for the forecast to suppose."),
    "group": (str, "COLUMN", "Forecast larger areas too, such as state, and the whole market."),
    "weights": (str, "FILE[:COLUMN]", "Each region's housing stock or exposure, by which totals are weighted."),
    "dates": (DateOrder, "ORDER", "How to read 03/04/21: day-first, month-first or year-first."),
    "decimal": (DecimalMark, "point|comma", "The decimal mark, which decides how to read 1.234."),
    "currency": (str, "TEXT", "The unit of the prices, if the files do not give it."),
    "sheet": (str, "NAME", "The one sheet of a workbook to read."),
    "encoding": (str, "NAME", "Of text that is not Unicode, Western European or Korean."),
}
_FLAGS = {"covariates": "--with"}


def reads_sources(command: Callable[..., None], *, warn: bool = True) -> Callable[..., None]:
    """Replace a command's first parameter, `reading: Reading`, with SOURCE... and the reading options.

    A command that reads further files is handed those options too, if it has a parameter `options`.
    """
    names = {"Reading": object, "ReadOptions": object}
    _, *own = inspect.signature(command, eval_str=True, locals=names).parameters.values()
    takes_options = any(parameter.name == "options" for parameter in own)

    def run(*, sources: list[str], **arguments: Any) -> None:
        from dwellcast.reading.pipeline import load

        options = {name: arguments.pop(name) for name in _OPTIONS}
        with terminal.progress_bars():
            reading = load(*sources, **options)
            for warning in reading.warnings() if warn else ():
                terminal.say(f"note: {warning}", err=True)
            command(reading, **arguments, **({"options": options} if takes_options else {}))

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [inspect.Parameter("sources", keyword, annotation=_SOURCES)]
    parameters += [parameter.replace(kind=keyword) for parameter in own if parameter.name != "options"]
    for name, (kind, metavar, text) in _OPTIONS.items():
        annotation = Annotated[kind | None, typer.Option(_FLAGS.get(name, f"--{name}"), metavar=metavar, help=text)]  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, keyword, default=None, annotation=annotation))
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run
