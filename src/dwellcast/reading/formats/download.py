"""The publishers' current files, fetched by name into a cache."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from dwellcast import progress
from dwellcast.errors import DwellcastError

TIMEOUT = 30
"""Seconds of silence from the server."""
FRESH_DAYS = 7


@dataclass(frozen=True, kw_only=True)
class Download:
    host: str
    page: str
    """Where a person finds the files."""
    releases: Callable[[date], Iterator[list[str]]]
    """Given today, the paths of each release that may be the current one, the newest first."""


def _zillow(today: date) -> Iterator[list[str]]:
    yield [
        "/research/public_csvs/median_sale_price/Metro_median_sale_price_uc_sfr_month.csv",
        "/research/public_csvs/sales_count_now/Metro_sales_count_now_uc_sfrcondo_month.csv",
    ]


def _uk_hpi(today: date) -> Iterator[list[str]]:
    """A release is named after its last month, and comes out about seven weeks later."""
    for back in range(1, 9):
        year, month = divmod(today.year * 12 + today.month - 1 - back, 12)
        yield [f"/market-trend-data/house-price-index-data/UK-HPI-full-file-{year}-{month + 1:02}.csv"]


DOWNLOADS = {
    "zillow": Download(
        host="https://files.zillowstatic.com", page="https://www.zillow.com/research/data/", releases=_zillow
    ),
    "uk-hpi": Download(
        host="https://publicdata.landregistry.gov.uk",
        page="https://www.gov.uk/government/collections/uk-house-price-index-reports",
        releases=_uk_hpi,
    ),
}


def fetch(name: str, warnings: list[str]) -> list[Path]:
    """The files of one release: from the cache if it is fresh, or if nothing newer can be had."""
    import platformdirs

    folder = Path(os.environ.get("DWELLCAST_CACHE") or platformdirs.user_cache_dir("dwellcast"), "downloads", name)
    cached = sorted(folder.glob("*.csv"))
    fetched = min((path.stat().st_mtime for path in cached), default=0)
    if time.time() - fetched < FRESH_DAYS * 86400:
        return cached
    try:
        _refresh(name, folder)
    except DwellcastError as error:
        if not cached:
            raise
        warnings.append(f"using the {name} files downloaded on {date.fromtimestamp(fetched)}: {error}")
    return sorted(folder.glob("*.csv"))


def _refresh(name: str, folder: Path) -> None:
    """Replace the folder only when a whole release has arrived, so that two are never mixed."""
    import requests

    source = DOWNLOADS[name]
    host = os.environ.get("DWELLCAST_MIRROR", source.host).rstrip("/")
    advice = f"Download the files from {source.page} and give their paths instead."
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        for paths in source.releases(date.today()):
            with TemporaryDirectory(dir=folder.parent) as temporary:
                fresh = Path(temporary, name)
                fresh.mkdir()
                if all(_get(host + path, fresh / Path(path).name) for path in paths):
                    shutil.rmtree(folder, ignore_errors=True)
                    fresh.rename(folder)
                    return
    except requests.HTTPError as error:
        raise DwellcastError(f"cannot download {name}: {error}. Try again later. {advice}") from error
    except requests.RequestException as error:
        reason = f"no answer from {urlsplit(host).netloc}, or it broke off. Are you offline?"
        raise DwellcastError(f"cannot download {name}: {reason} {advice}") from error
    except OSError as error:
        raise DwellcastError(
            f"cannot write {folder}: {error.strerror}. Set DWELLCAST_CACHE to another folder."
        ) from error
    raise DwellcastError(f"cannot download {name}: the files are no longer at {host}; they may have moved. {advice}")


def _get(url: str, path: Path) -> bool:
    """Whether the file was there. A web page in its place means that it was not."""
    import pooch
    import requests

    try:
        with ExitStack() as stack:
            pooch.HTTPDownloader(progressbar=_Bar(path.name, stack), chunk_size=2**18, timeout=TIMEOUT)(
                url, str(path), None
            )
    except requests.HTTPError as error:
        if error.response is not None and error.response.status_code in (403, 404, 410):
            return False
        raise
    with path.open("rb") as file:
        return file.read(256).strip()[:1] not in (b"<", b"")


@dataclass
class _Bar:
    """What pooch expects of a progress bar. It sets `total` before the first `update`."""

    name: str
    stack: ExitStack
    total: int = 0
    advance: Callable[[float], None] | None = None

    def update(self, size: int) -> None:
        self.advance = self.advance or self.stack.enter_context(
            progress.task(f"Downloading {self.name}", self.total or None)
        )
        self.advance(size)

    def reset(self) -> None:
        """Nothing to undo."""

    def close(self) -> None:
        """The stack ends the task."""
