"""Writing files: never over an input, never half-written, and tables that a spreadsheet opens as they are."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from traceback import clear_frames
from typing import TYPE_CHECKING

from dwellcast.errors import DwellcastError

if TYPE_CHECKING:
    import polars as pl

PathLike = str | os.PathLike[str]
EXCEL_ROWS = 1_048_575
_FORMULA_START = r"'*[=+\-@\t\r]"


def check_target(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any long work, a file that could not be written or that is one of the inputs."""
    path = Path(path).expanduser()
    with _writing(path):
        if path.is_dir():
            raise DwellcastError(f"{path} is a folder. Give the name of a file.")
        if path.exists() and any(Path(source).exists() and path.samefile(source) for source in inputs):
            raise DwellcastError(f"{path} is one of the inputs, and would be overwritten. Choose another name.")
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if not folder.is_dir():
            raise DwellcastError(f"cannot write {path}: {folder} is a file, not a folder.")
        if not os.access(folder, os.W_OK | os.X_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise DwellcastError(f"cannot write {path}: permission denied. Choose another place.")


def check_table_target(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """`check_target`, for a name whose extension must be that of a table."""
    check_target(path, inputs)
    if Path(path).suffix.lower() not in _WRITERS:
        raise DwellcastError(f"cannot write {path}: a table's name must end in {', '.join(_WRITERS)}.")


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds. Missing folders are made."""
    with _writing(Path(path)):
        target = Path(path).expanduser().resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".dwellcast-") as folder:
            temporary = Path(folder, target.name)
            yield temporary
            if target.is_file():
                temporary.chmod(target.stat().st_mode)
            temporary.replace(target)


def write_table(table: pl.DataFrame, path: PathLike) -> None:
    """Write CSV, Parquet or Excel, by the extension."""
    check_table_target(path)
    extension = Path(path).suffix.lower()
    if extension == ".xlsx" and len(table) > EXCEL_ROWS:
        raise DwellcastError(
            f"cannot write {path}: the table has {len(table):,} rows and an Excel sheet holds {EXCEL_ROWS:,}. "
            "Write .csv or .parquet instead."
        )
    with atomic(path) as temporary:
        _WRITERS[extension](table, temporary)


def write_tables(tables: Mapping[Path, pl.DataFrame]) -> None:
    """The longest goes first, so that one too long for a workbook leaves the others as they were."""
    for path, table in sorted(tables.items(), key=lambda item: -len(item[1]) * (item[0].suffix.lower() == ".xlsx")):
        write_table(table, path)


def unguarded(text: pl.Series) -> pl.Series:
    """Text from a CSV file, less the apostrophe that `write_table` puts before what looks like a formula."""
    return text.str.replace(f"^'({_FORMULA_START})", "${1}") if text.str.starts_with("'").any() else text


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DwellcastError(f"cannot write {path}: {error.strerror or error}.") from error


def _write_csv(table: pl.DataFrame, path: Path) -> None:
    import polars.selectors as cs

    text = (cs.string(include_categorical=True) | cs.enum()).cast(str)
    table = table.with_columns(text.str.replace(f"^({_FORMULA_START})", "'${1}"), cs.float().fill_nan(None))
    # Without the byte-order mark, Excel reads UTF-8 in the machine's own code page.
    table.write_csv(path, include_bom=True)


def _write_excel(table: pl.DataFrame, path: Path) -> None:
    import polars.selectors as cs
    import xlsxwriter

    table = table.with_columns(cs.float().replace([float("inf"), float("-inf")], None).fill_nan(None))
    settings = {"constant_memory": True, "default_date_format": "yyyy-mm-dd", "remove_timezone": True}
    with _buffered(path, xlsxwriter.exceptions.FileCreateError) as file, xlsxwriter.Workbook(file, settings) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, type(sheet).write_string)
        sheet.freeze_panes(1, 0)
        for column, series in enumerate(table.head(1000)):
            texts = [series.name, *(map(str, series) if not series.dtype.is_float() else ())]
            sheet.set_column(column, column, min(60, 2 + max(10, *map(len, texts))))
        sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
        for number, row in enumerate(table.iter_rows(), 1):
            sheet.write_row(number, 0, row)


def _write_parquet(table: pl.DataFrame, path: Path) -> None:
    with _buffered(path) as file:
        table.write_parquet(file)


@contextmanager
def _buffered(path: Path, *wrapped: type[Exception]) -> Iterator[BytesIO]:
    """Libraries report a full disk in their own ways. Through a buffer, it is always an OSError."""
    try:
        yield (buffer := BytesIO())
    except wrapped as error:
        clear_frames(error.args[0].__traceback__)  # A half-written archive must be let go before its buffer is.
        raise error.args[0] from None
    path.write_bytes(buffer.getbuffer())


_WRITERS = {".csv": _write_csv, ".parquet": _write_parquet, ".xlsx": _write_excel}
