"""CSV and its kin, read a piece at a time, so that memory does not grow with the file."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO

import chardet
import numpy as np
import polars as pl

from dwellcast import progress
from dwellcast.errors import DwellcastError
from dwellcast.reading import limits
from dwellcast.reading.formats.sheet import OVERFLOW, ROW, Sheet
from dwellcast.reading.refusals import Unrecognised

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
Mend = Callable[[bytes], bytes]
PIECE = 16 * 2**20
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp949"]
_QUOTED = rb'"[^"]*(?:""[^"]*)*"'
_START = 2**20
_FIRST_ROWS = re.compile(rb'(?:(?:(?<![^,;|\t\n ])%b|[^\n"]+|")*+(?:\n|\Z)){0,%d}' % (_QUOTED, limits.HEADER_ROWS))


class _FaultError(Exception):
    """Something wrong in a piece, after the text `before` it."""

    def __init__(self, before: bytes, problem: str) -> None:
        self.problem = problem
        self.rows_before = re.sub(rb"(?<![^,;|\t\n ])" + _QUOTED, b"", before).count(b"\n")


@dataclass(frozen=True, kw_only=True)
class _Text:
    opener: Opener
    name: str
    size: int | None
    encoding: str
    mend: Mend
    separator: str
    width: int
    spaced: bool
    """Whether a space comes between the separator and a quotation mark."""

    def batches(self, skip: int) -> Iterator[pl.LazyFrame]:
        task = progress.task(f"Reading {self.name}", self.size)
        with self.opener() as stream, task as advance, ThreadPoolExecutor(1) as worker:
            pieces = _pieces(stream, self)
            coming = worker.submit(self._next, pieces, first := 1)
            while found := coming.result():
                cells, length = found
                coming = worker.submit(self._next, pieces, first + len(cells))  # Parsed while this one is used.
                yield cells.with_row_index(ROW, first).slice(max(0, skip + 1 - first)).lazy()
                first += len(cells)
                advance(length)

    def _next(self, pieces: Iterator[bytes], first: int) -> tuple[pl.DataFrame, int] | None:
        """The cells of the next piece, which starts at the row `first`, and its bytes."""
        try:
            piece = next(pieces, None)
            return None if piece is None else (_cells(piece, self.separator, self.width, self.spaced), len(piece))
        except UnicodeDecodeError as error:
            remedy = "Correct it, save the file as UTF-8, or name the right --encoding"
            before = error.object[: error.start].decode(self.encoding, "ignore").encode()
            fault = _FaultError(before, f"a character is not {self.encoding} text. {remedy}")
        except _FaultError as error:
            fault = error
        raise DwellcastError(f"{self.name}, row {first + fault.rows_before}: {fault.problem}.")


def from_text(opener: Opener, name: str, title: str, size: int | None, encoding: str | None, mend: Mend) -> Sheet:
    """`mend` repairs the start of a file whose publisher is known to write it wrongly."""
    encoding = codecs.lookup(encoding).name if encoding else _encoding(opener, name)
    with opener() as stream:
        raw = stream.read(_START)
    start = mend(_with_plain_line_ends(raw.decode(encoding, "replace").encode().removeprefix(codecs.BOM_UTF8)))
    if start.lstrip()[:2] in (b'{"', b"[{", b"{\n", b"[\n"):
        raise Unrecognised(name, "is JSON, which is not read", "Save it as CSV, Excel or Parquet.")
    if len(raw) == _START and not (start := start[: _last_row_end(start)]):
        raise Unrecognised(name, f"has a line of more than {_START:,} bytes, so it is not a table")
    head = first[0] if (first := _FIRST_ROWS.match(start)) else b""
    fields = {separator: _fields(head, separator) for separator in "\t;|,"}
    separator = max(fields, key=lambda each: _regularity(fields[each]))
    width = max(fields[separator], default=0)
    limits.check(name, width, limits.COLUMNS, "columns")
    rows = _cells(_with_standard_quotes(head, separator, strict=False), separator, width, False).rows() if head else []
    spaced = f'{separator} "'.encode() in start
    text = _Text(
        opener=opener,
        name=name,
        size=size,
        encoding=encoding,
        mend=mend,
        separator=separator,
        width=width,
        spaced=spaced,
    )
    return Sheet(
        name=name,
        title=title,
        top=[[(cell or "").strip() for cell in row[:width]] for row in rows],
        batches=text.batches,
        separator=separator,
        encoding=encoding,
        fields=fields[separator],
    )


def _encoding(opener: Opener, name: str) -> str:
    with opener() as stream:
        start = stream.read(PIECE)
    found = chardet.detect(start, max_bytes=PIECE, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise Unrecognised(name, "is not text, a workbook or Parquet", "Save it as one of those.")
    if found.lower().startswith(("ascii", "utf-8")):
        return "utf-8"
    # UTF-8 with a damaged byte is valid Windows-1252, in which every accent would come out as two wrong letters.
    text = start.decode(errors="replace")
    return "utf-8" if 5 * text.count("\ufffd") < len(text) - len(text.encode("ascii", "ignore")) else found


def _fields(rows: bytes, separator: str) -> list[int]:
    """The number of fields in each row."""
    mark = separator.encode()
    rows = re.sub(rb"(?<![^%b\n]) *%b" % (re.escape(mark), _QUOTED), b"", rows)
    return [row.count(mark) + 1 for row in rows.splitlines()]


def _regularity(fields: list[int]) -> tuple[int, int]:
    """How many rows a separator splits into the commonest number of fields, and that number."""
    widths = Counter(count for count in fields if count > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _pieces(stream: IO[bytes], text: _Text) -> Iterator[bytes]:
    """Whole rows in UTF-8, up to about PIECE bytes at a time."""
    name, mend, width = text.name, text.mend, text.width
    decoder = None if text.encoding == "utf-8" else codecs.getincrementaldecoder(text.encoding)()
    rest, total, empty = b"", 0, 0
    while True:
        raw = stream.read(PIECE)
        last = len(raw) < PIECE
        piece = _with_plain_line_ends(rest + (decoder.decode(raw, last).encode() if decoder else raw))
        piece = piece if total else mend(piece.removeprefix(codecs.BOM_UTF8))
        total += len(raw)
        limits.check(name, total, limits.TEXT_BYTES, "bytes")
        end = len(piece) if last else _last_row_end(piece)
        if not (end or last):
            raise DwellcastError(f"{name} has a line of more than {PIECE:,} bytes, so it is not a table.")
        piece, rest = piece[:end], piece[end:]
        # An empty row takes one byte here and a cell in every column once it is parsed, so those go a few at a time.
        rows, most = _count(piece, "\n"), PIECE // 4 // (width + 1)
        empty += max(0, rows - len(piece) // max(width, 2))
        limits.check(name, empty, limits.EMPTY_ROWS, "empty rows")
        start = 0
        while rows > most and (size := _last_row_end(piece[start : start + most])):
            yield piece[start : start + size]
            start += size
        yield from filter(None, [piece[start:]])
        if last:
            return


def _with_plain_line_ends(text: bytes) -> bytes:
    return re.sub(rb"\r(?=[^\n])", b"\n", text) if b"\r" in text else text


def _count(text: bytes, character: str, end: int = -1) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8, end) == ord(character)))


def _last_row_end(piece: bytes) -> int:
    """The position after the last line end that is outside quotes; after the very last, if quotes are unpaired."""
    end = last = piece.rfind(b"\n") + 1
    quotes = _count(piece, '"', end)
    for _ in range(1000):
        if quotes % 2 == 0:
            return end or last
        earlier = piece.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - piece.count(b'"', earlier, end), earlier
    return last


def _cells(piece: bytes, separator: str, width: int, untidy: bool) -> pl.DataFrame:
    """The parser takes only standard quotation marks, so those of an `untidy` piece, or one it rejects, are tidied."""
    try:
        return pl.read_csv(
            _with_standard_quotes(piece, separator) if untidy else piece,
            has_header=False,
            separator=separator,
            schema=dict.fromkeys([*map(str, range(width)), OVERFLOW], pl.String),
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
        )
    except pl.exceptions.ComputeError:
        piece.decode()
        if untidy:
            raise
        return _cells(piece, separator, width, untidy=True)


def _with_standard_quotes(piece: bytes, separator: str, *, strict: bool = True) -> bytes:
    """As typed by hand, a field may have spaces round its quotation marks, or inches in it.

    Unless `strict`, a mark that is never closed is taken for text.
    """
    mark = re.escape(separator.encode())

    def standard(field: re.Match[bytes]) -> bytes:
        if field[1]:
            return field[1]
        if strict and field[0].lstrip().startswith(b'"') and field[0].count(b'"') % 2:
            problem = 'a quotation mark is not closed where it should be. Inside a quoted field, write one as ""'
            raise _FaultError(piece[: field.start()], problem)
        return b'"' + field[0].replace(b'"', b'""') + b'"'

    fields = rb'(?<![^%b\n])(?: *(%b) *(?![^%b\r\n])|[^%b\n"]*+"[^%b\r\n]*)' % (mark, _QUOTED, mark, mark, mark)
    return re.sub(fields, standard, piece) if b'"' in piece else piece
