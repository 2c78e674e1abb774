"""A source, which is a frame, a file, a folder or a download's name, to its sheets."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from dwellcast import progress
from dwellcast.errors import DwellcastError
from dwellcast.reading import own_outputs
from dwellcast.reading.formats import download, files
from dwellcast.reading.formats.frames import as_polars
from dwellcast.reading.formats.sheet import Sheet, from_frame
from dwellcast.reading.layouts.publishers import mended
from dwellcast.reading.layouts.recognition import recognise
from dwellcast.reading.options import ReadOptions, TableSource
from dwellcast.reading.refusals import Unrecognised
from dwellcast.reading.rows import parsing
from dwellcast.wording import listed

Opened = Sheet | Unrecognised


@dataclass
class Opener:
    """Opens each file once, and remembers which it has opened."""

    options: ReadOptions
    paths: list[Path] = field(default_factory=list)
    """The inputs. What dwellcast wrote into a folder is not among them, so it can be written again."""
    skipped: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _seen: set[Path] = field(default_factory=set)

    def sheets(self, source: TableSource, name: str) -> list[Opened]:
        """Each grid of cells in the source, or the reason why a file in it is not one. A frame is called `name`."""
        if not isinstance(source, str | os.PathLike):
            return [from_frame(as_polars(source), name)]
        path = Path(source).expanduser()
        found: dict[Path, list[Opened]] = {}
        for each in progress.track(self._files(source, path), f"Opening {source}"):
            if each.resolve() not in self._seen:
                self._seen.add(each.resolve())
                found[each] = self._open(each, named=each == path)
        if found and path.is_dir():
            own = _own(found)
            self.skipped += own
            if not (found := {each: sheets for each, sheets in found.items() if each not in own}):
                raise DwellcastError(f"{source} holds only what dwellcast wrote: {listed(each.name for each in own)}.")
        self.paths += found
        return [sheet for sheets in found.values() for sheet in sheets]

    def _files(self, source: str | os.PathLike[str], path: Path) -> list[Path]:
        if "://" in str(source):
            raise DwellcastError(f"{source}: addresses are not read. Download the file, and give its path.")
        with files.failures(str(source)):
            if str(source) and path.exists():
                paths = files.in_folder(path) if path.is_dir() else [path]
            elif str(source).lower() in download.DOWNLOADS:
                paths = download.fetch(str(source).lower(), _check_download, self.warnings)
            else:
                names = ", ".join(["texas", *download.DOWNLOADS])
                raise DwellcastError(f"{source}: no such file or folder. The built-in names are {names}.")
        if not paths:
            raise DwellcastError(f"{source} is a folder with no files in it.")
        return paths

    def _open(self, path: Path, *, named: bool) -> list[Opened]:
        if not named and not files.is_table(path):
            return [Unrecognised(str(path), "does not have the extension of a table")]
        settings = files.Settings(sheet=self.options.get("sheet"), encoding=self.options.get("encoding"), mend=mended)
        return list(files.sheets(path, settings)) or [Unrecognised(str(path), "is empty")]


def opened(source: TableSource, name: str, options: ReadOptions) -> tuple[list[Sheet], tuple[Path, ...]]:
    """The sheets of a source that must have one, and its files."""
    opener = Opener(options)
    results = opener.sheets(source, name)
    if not (usable := [each for each in results if isinstance(each, Sheet)]):
        raise DwellcastError(str(results[0]))
    return usable, tuple(opener.paths)


def _own(found: dict[Path, list[Opened]]) -> list[Path]:
    """Those of a folder's files that dwellcast wrote."""
    tables = {path: sheets[0] for path, sheets in found.items() if isinstance(sheets[0], Sheet)}
    own = {path for path, sheet in tables.items() if len(found[path]) == 1 and own_outputs.is_table(sheet)}
    own |= set(filter(own_outputs.is_file, found))
    own |= {path for path in found if own_outputs.is_of_a_study(path) and not _is_data(tables.get(path))}
    copies = {path for path, sheet in tables.items() if own_outputs.is_copy_of_data(path, sheet)}
    return sorted(own | copies if tables.keys() - own - copies else own)


def _is_data(sheet: Sheet | None) -> bool:
    try:
        return bool(sheet and recognise(sheet, {}, alone=False))
    except Unrecognised:
        return False


def _check_download(path: Path) -> None:
    for sheet in opened(path, path.name, {})[0]:
        table, layout = recognise(sheet, {}, alone=False)
        part = parsing.Part(table=table, layout=layout)
        with files.failures(part.name):
            for _ in parsing.rows(part, [], {}, compared=False):
                pass
        if layout.own or not part.read:
            raise DwellcastError(f"{path} is not a publisher's table.")
