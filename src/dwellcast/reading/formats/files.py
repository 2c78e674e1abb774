"""Files, folders and archives to sheets. A file's format is told by its content, not its name."""

from __future__ import annotations

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path, PurePath
from typing import IO

import polars as pl

from dwellcast.errors import DwellcastError
from dwellcast.reading import limits
from dwellcast.reading.formats.answers import from_xml
from dwellcast.reading.formats.delimited import Mend, Opener, from_text
from dwellcast.reading.formats.sheet import Sheet, from_frame
from dwellcast.reading.formats.workbooks import from_workbook
from dwellcast.reading.refusals import Unrecognised

_EXTENSIONS = re.compile(r"(\.(csv|tsv\d*|tab|txt|xls[xmb]?|ods|parquet|pq|xml|gz|zip))+$", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Settings:
    sheet: str | None
    encoding: str | None
    mend: Mend


def in_folder(folder: Path) -> list[Path]:
    """The files in a folder and below it, except hidden ones."""
    found: list[Path] = []
    with failures(str(folder)):
        for path in sorted(folder.iterdir()):
            if _hidden(path.name):
                continue
            if path.is_file():
                found.append(path)
            elif path.is_dir() and not path.is_symlink():
                found += in_folder(path)
            limits.check(str(folder), len(found), limits.FILES, "files")
    return found


def is_table(path: Path) -> bool:
    """Whether a file that was found, rather than named, has the extension of a table."""
    return bool(_EXTENSIONS.search(path.name))


def sheets(path: Path, settings: Settings) -> Iterator[Sheet | Unrecognised]:
    """Each grid of cells in the file, or the reason why a part of it is not one."""
    with failures(str(path)):
        if path.is_file():
            yield from _sheets(lambda: path.open("rb"), str(path), path.stat().st_size, settings, path)
        else:  # A pipe can be read only once.
            content = path.read_bytes()
            yield from _sheets(partial(BytesIO, content), str(path), len(content), settings)


@contextmanager
def failures(name: str) -> Iterator[None]:
    """Turn what goes wrong with the bytes of a file into a message."""
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, pl.exceptions.ComputeError) as error:
        reason = str(error).splitlines()[0]
        raise DwellcastError(f"{name} is damaged or cut short ({reason}). Download or save it again.") from error
    except FileNotFoundError as error:
        raise DwellcastError(f"{name}: no such file or folder.") from error
    except OSError as error:
        raise DwellcastError(f"cannot read {name}: {error.strerror or error}.") from error


def _sheets(
    opener: Opener, name: str, size: int | None, settings: Settings, path: Path | None = None, depth: int = 0
) -> Iterator[Sheet | Unrecognised]:
    limits.check(name, depth, 3, "archives inside each other")
    limits.check(name, size or 0, limits.TEXT_BYTES, "bytes")
    title = _EXTENSIONS.sub("", PurePath(name).name)
    with opener() as stream:
        start = stream.read(256)
    try:
        if start.startswith(b"\x1f\x8b"):
            yield from _sheets(partial(_gunzipped, opener), name, None, settings, depth=depth + 1)
        elif start.startswith(b"PAR1"):
            content = str(path) if path else _whole(opener, name)
            yield from_frame(pl.scan_parquet(content, glob=False, hive_partitioning=False), name, title)
        elif start.startswith(b"PK") and start[2:3] < b"\x08":
            with opener() as stream, zipfile.ZipFile(stream) as archive:
                members = archive.infolist()
            if any(member.filename in ("[Content_Types].xml", "mimetype") for member in members):
                limits.check(name, sum(member.file_size for member in members), limits.WHOLE_BYTES, "bytes unpacked")
                yield from from_workbook(_whole(opener, name), name, title, settings.sheet)
            else:
                yield from _members(opener, name, members, settings, depth)
        elif start.startswith(b"\xd0\xcf\x11\xe0"):
            yield from from_workbook(_whole(opener, name), name, title, settings.sheet)
        elif re.match(rb"(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|response|OpenAPI)", start, re.IGNORECASE):
            yield from_xml(_whole(opener, name), name, title)
        else:
            yield from_text(opener, name, title, size, settings.encoding, settings.mend)
    except Unrecognised as error:
        yield error


def _members(
    opener: Opener, name: str, members: list[zipfile.ZipInfo], settings: Settings, depth: int
) -> Iterator[Sheet | Unrecognised]:
    limits.check(name, len(members), limits.FILES, "files")
    for member in sorted(members, key=lambda member: member.filename):
        inner = f"{name}/{member.filename}"
        if member.is_dir() or any(map(_hidden, PurePath(member.filename).parts)):
            continue
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise DwellcastError(f"{inner} is locked by a password or packed in a rare way. Unpack it first.")
        if is_table(Path(member.filename)):
            yield from _sheets(partial(_unzipped, opener, member), inner, member.file_size, settings, depth=depth + 1)
        else:
            yield Unrecognised(inner, "does not have the extension of a table")


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX"))


def _whole(opener: Opener, name: str) -> bytes:
    with opener() as stream:
        content = b""
        while piece := stream.read(2**26):
            content += piece
            limits.check(name, len(content), limits.WHOLE_BYTES, "bytes")
    return content


@contextmanager
def _gunzipped(opener: Opener) -> Iterator[IO[bytes]]:
    with opener() as stream, gzip.open(stream) as inner:
        yield inner  # type: ignore[misc]


@contextmanager
def _unzipped(opener: Opener, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    with opener() as stream, zipfile.ZipFile(stream) as archive, archive.open(member) as inner:
        yield inner
