"""The publishers' current files, fetched by name into a cache."""

from __future__ import annotations

import os
import re
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from dwellcast import progress
from dwellcast.errors import DwellcastError

TIMEOUT = 30
"""Seconds of silence from the server."""
RETRIES, BACKOFF = 3, 1.0
"""A busy server is asked again: at once, and then after twice and four times BACKOFF seconds."""
FRESH_DAYS = 7
_LEAST_SIZE = 0.8
"""Histories grow, so a file with less than this share of the bytes of the last release was cut off."""

Check = Callable[[Path], None]
"""Reads a file, and raises DwellcastError unless it is a publisher's."""


@dataclass(frozen=True, kw_only=True)
class Download:
    host: str
    page: str
    """Where a person finds the files."""
    releases: Callable[[date], list[list[str]]]
    """Given today, the paths of each release that may be the current one, the newest first."""
    extras: Mapping[str, str] = field(default_factory=dict)
    """The paths of indicators, which a forecast can do without."""


class _AbsentError(DwellcastError):
    """The server has no such file, or will not give it."""


def _zillow(folder: str, variant: str = "") -> str:
    return f"/research/public_csvs/{folder}/Metro_{folder}_uc_sfrcondo{variant}_month.csv"


def _uk_hpi(today: date) -> list[list[str]]:
    """A release is named after its last month, and comes out about seven weeks later."""
    months = (divmod(today.year * 12 + today.month - 1 - back, 12) for back in range(1, 9))
    return [[f"/market-trend-data/house-price-index-data/UK-HPI-full-file-{y}-{m + 1:02}.csv"] for y, m in months]


DOWNLOADS = {
    "zillow": Download(
        host="https://files.zillowstatic.com",
        page="https://www.zillow.com/research/data/",
        releases=lambda _: [[_zillow("median_sale_price"), _zillow("sales_count_now")]],
        extras={
            "inventory": _zillow("invt_fs", "_sm"),
            "heat": _zillow("market_temp_index"),
            "days to pending": _zillow("mean_doz_pending", "_sm"),
        },
    ),
    "uk-hpi": Download(
        host="https://publicdata.landregistry.gov.uk",
        page="https://www.gov.uk/government/collections/uk-house-price-index-reports",
        releases=_uk_hpi,
    ),
    "fhfa": Download(
        host="https://www.fhfa.gov",
        page="https://www.fhfa.gov/data/hpi/datasets",
        releases=lambda _: [["/hpi/download/quarterly_datasets/hpi_at_metro.csv"]],
    ),
    "bis": Download(
        host="https://data.bis.org",
        page="https://data.bis.org/bulkdownload",
        releases=lambda _: [["/static/bulk/WS_SPP_csv_col.zip"]],
    ),
}


def fetch(name: str, check: Check, warnings: list[str]) -> list[Path]:
    """The files of one release: from the cache if it is fresh, or if nothing newer can be had."""
    import platformdirs

    folder = Path(os.environ.get("DWELLCAST_CACHE") or platformdirs.user_cache_dir("dwellcast"), "downloads", name)
    cached = _files(folder)
    fetched = min((path.stat().st_mtime for path in cached), default=0)
    if time.time() - fetched >= FRESH_DAYS * 86400:
        try:
            _refresh(name, folder, check)
        except DwellcastError as error:
            if not cached:
                raise
            warnings.append(f"using the {name} files downloaded on {date.fromtimestamp(fetched)}: {error}")
    for indicator, path in DOWNLOADS[name].extras.items():
        if not (folder / Path(path).name).exists():
            warnings.append(f"going on without {indicator}, which could not be downloaded with the {name} files")
    return _files(folder)


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.suffix in (".csv", ".zip"))


def _refresh(name: str, folder: Path, check: Check) -> None:
    """Replace the folder only when a whole release has arrived and been read, so that two are never mixed."""
    source = DOWNLOADS[name]
    host = os.environ.get("DWELLCAST_MIRROR", source.host).rstrip("/")

    def get(path: str, into: Path) -> None:
        arriving = into.parent / Path(path).name
        _get(host + path, arriving)
        _check_whole(arriving, folder / arriving.name, check)
        arriving.rename(into / arriving.name)

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        releases = source.releases(date.today())
        for paths in releases:
            with TemporaryDirectory(dir=folder.parent) as temporary:
                (fresh := Path(temporary, name)).mkdir()
                try:
                    for path in paths:
                        get(path, fresh)
                except _AbsentError:
                    if paths is releases[-1]:
                        raise
                    continue
                for path in source.extras.values():
                    with suppress(DwellcastError):
                        get(path, fresh)
                shutil.rmtree(folder, ignore_errors=True)
                fresh.rename(folder)
                return
    except DwellcastError as error:
        advice = f"Download the files from {source.page} and give their paths instead."
        raise DwellcastError(f"cannot download {name}: {error} {advice}") from error
    except OSError as error:
        raise DwellcastError(
            f"cannot write {folder}: {error.strerror}. Set DWELLCAST_CACHE to another folder."
        ) from error


def _get(url: str, path: Path) -> None:
    import requests
    from requests.adapters import HTTPAdapter, Retry

    busy = [429, 500, 502, 503, 504]
    retry = Retry(
        RETRIES,
        0,
        0,
        status_forcelist=busy,
        backoff_factor=BACKOFF,
        raise_on_status=False,
        respect_retry_after_header=False,
    )
    host = urlsplit(url).netloc
    try:
        with requests.Session() as session:
            session.mount(url, HTTPAdapter(max_retries=retry))
            answer = session.get(url, stream=True, timeout=TIMEOUT)
            if answer.status_code in (401, 403):
                raise _AbsentError(
                    f"{host} refused to give {path.name} ({answer.status_code}). It may be blocking programs."
                )
            if answer.status_code in (404, 410):
                raise _AbsentError(f"{path.name} is no longer at {host}; it may have moved.")
            if not answer.ok:
                raise DwellcastError(f"{host} answered {answer.status_code} {answer.reason}. Try again later.")
            size = answer.headers.get("Content-Length", "")
            with (
                path.open("wb") as file,
                progress.task(f"Downloading {path.name}", int(size) if size.isdigit() else None) as advance,
            ):
                for chunk in answer.iter_content(2**18):
                    advance(file.write(chunk))
    except requests.RequestException as error:
        raise DwellcastError(f"no answer from {host}, or it broke off. Are you offline?") from error


def _check_whole(path: Path, earlier: Path, check: Check) -> None:
    """A server may answer 200 with a web page, or with half a file."""
    try:
        check(path)
    except DwellcastError as error:
        raise _AbsentError(f"what came as {path.name} is not the publisher's table; it may have moved.") from error
    content = path.read_bytes()
    rows = [b"", b""] if path.suffix == ".zip" or content.endswith(b"\n") else content.splitlines()[-2:]
    fields = {re.sub(rb'"[^"]*"', b"", row).count(b",") for row in rows}
    if len(fields) > 1 or (earlier.exists() and len(content) < _LEAST_SIZE * earlier.stat().st_size):
        raise DwellcastError(f"{path.name} broke off. Try again later.")
