"""CSV and its kin, read a piece at a time, so that memory does not grow with the file."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import islice
from typing import IO

import chardet
import numpy as np
import polars as pl

from dwellcast import progress
from dwellcast.errors import DwellcastError
from dwellcast.reading import limits
from dwellcast.reading.formats.raw_sheets import OVERFLOW, ROW, Sheet, Unrecognised, padded

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
PIECE = 16 * 2**20
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp949"]
# The Land Registry's search export has no line end between its header and its first sale.
_GLUED_HEADER = re.compile(rb'\A([^\n"]*,linked_data_uri)(?=")')


def from_text(opener: Opener, name: str, title: str, size: int | None, encoding: str | None) -> Sheet:
    with opener() as stream:
        start = stream.read(PIECE)
    if encoding is None:
        found = chardet.detect(start, max_bytes=PIECE, include_encodings=_ENCODINGS)["encoding"]
        if found is None:
            raise Unrecognised(f"{name} is not text, a workbook or Parquet. Save it as one of those.")
        encoding = "utf-8" if found in ("ascii", "UTF-8-SIG") else found
    with opener() as stream:
        sample = next(_pieces(stream, name, encoding, 2**20), b"").decode(errors="replace")
    if sample.lstrip()[:2] in ('{"', "[{", "{\n", "[\n"):
        raise Unrecognised(f"{name} is JSON, which is not read. Save it as CSV, Excel or Parquet.")
    tops = {separator: _top(sample, separator) for separator in "\t;|,"}
    separator = max(tops, key=lambda each: _regularity(tops[each]))
    top = padded(tops[separator])
    width = len(top[0]) if top else 0
    limits.check(name, width, limits.COLUMNS, "columns")
    spaced = f'{separator} "' in sample

    def batches(skip: int) -> Iterator[pl.LazyFrame]:
        first = 1
        with opener() as stream, progress.task(f"Reading {name}", size) as advance, ThreadPoolExecutor(1) as worker:
            pieces = _pieces(stream, name, encoding, PIECE)

            def parsed(first: int) -> tuple[pl.DataFrame, int] | None:
                piece = next(pieces, None)
                return None if piece is None else (_cells(piece, separator, width, spaced, name, first), len(piece))

            coming = worker.submit(parsed, first)
            while found := coming.result():
                cells, length = found
                coming = worker.submit(parsed, first + len(cells))  # The next is parsed while this one is used.
                yield cells.with_row_index(ROW, first).slice(max(0, skip + 1 - first)).lazy()
                first += len(cells)
                advance(length)

    return Sheet(name=name, title=title, top=top, batches=batches, separator=separator, encoding=encoding)


def _top(sample: str, separator: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        return list(islice(rows, limits.HEADER_ROWS))
    except csv.Error:
        return []


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows a separator splits into the commonest number of fields, and that number."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _pieces(stream: IO[bytes], name: str, encoding: str, size: int) -> Iterator[bytes]:
    """Whole rows in UTF-8, about `size` bytes at a time."""
    decoder = None if encoding == "utf-8" else codecs.getincrementaldecoder(encoding)()
    rest, total = b"", 0
    while True:
        raw = stream.read(size)
        last = len(raw) < size
        try:
            piece = rest + (decoder.decode(raw, last).encode() if decoder else raw)
        except UnicodeError as error:
            raise _undecodable(name, encoding) from error
        if not total:
            piece = _GLUED_HEADER.sub(rb"\1\n", piece.removeprefix(codecs.BOM_UTF8))
        if b"\r" in piece:
            piece = re.sub(rb"\r(?=[^\n])", b"\n", piece)
        total += len(raw)
        limits.check(name, total, limits.TEXT_BYTES, "bytes")
        if last:
            yield from filter(None, [piece])
            return
        end = _last_row_end(piece)
        if not end:
            raise Unrecognised(f"{name} has a line of more than {size:,} bytes, so it is not a table.")
        rest = piece[end:]
        yield piece[:end]


def _last_row_end(piece: bytes) -> int:
    """The position after the last line end that is outside quotes; after the very last, if quotes are unpaired."""
    end = last = piece.rfind(b"\n") + 1
    quotes = int(np.count_nonzero(np.frombuffer(piece, np.uint8, end) == ord('"')))
    for _ in range(1000):
        if quotes % 2 == 0:
            return end or last
        earlier = piece.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - piece.count(b'"', earlier, end), earlier
    return last


def _cells(piece: bytes, separator: str, width: int, spaced: bool, name: str, first: int) -> pl.DataFrame:
    schema = dict.fromkeys([*map(str, range(width)), OVERFLOW], pl.String)
    if not spaced:
        try:
            return pl.read_csv(
                piece,
                has_header=False,
                separator=separator,
                schema=schema,
                truncate_ragged_lines=True,
                missing_columns="insert",
                extra_columns="ignore",
            )
        except pl.exceptions.PolarsError:
            pass
    # Typed by hand: a space before a quote, or inches in an unquoted field. This parser also knows the row.
    rows: list[list[str]] = []
    try:
        text = io.StringIO(re.sub(rf'" +(?=[{separator}\r\n])', '"', piece.decode()), newline="")
        for row in csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True):
            rows.append((row + [""] * len(schema))[: len(schema)])
    except UnicodeError as error:
        raise _undecodable(name, "utf-8") from error
    except csv.Error as error:
        raise DwellcastError(
            f"{name}, row {first + len(rows)}: a quotation mark is not closed where it should be. Inside a quoted "
            'field, write one as "".'
        ) from error
    return pl.DataFrame(rows, schema=schema, orient="row")


def _undecodable(name: str, encoding: str) -> DwellcastError:
    return DwellcastError(f"{name} is not all {encoding} text. Save it as UTF-8, or name its encoding with --encoding.")
