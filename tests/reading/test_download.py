"""Downloads, from a server of the test's own on loopback."""

import os
import threading
import time
import zipfile
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import pytest

from dwellcast import DwellcastError
from dwellcast.reading.formats import download

ZILLOW = 'RegionID,SizeRank,RegionName,2021-01-31,2021-02-28,2021-03-31\n7,1,"Austin, TX",{0},{0},{0}\n'
PRICES, COUNTS = "Metro_median_sale_price_uc_sfrcondo_month.csv", "Metro_sales_count_now_uc_sfrcondo_month.csv"
INDICATORS = {
    "inventory": "Metro_invt_fs_uc_sfrcondo_sm_month.csv",
    "heat": "Metro_market_temp_index_uc_sfrcondo_month.csv",
    "days_to_pending": "Metro_mean_doz_pending_uc_sfrcondo_sm_month.csv",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked += 1
        answer = self.server.files.get(self.path.rpartition("/")[2], 404)
        answer = answer.pop(0) if isinstance(answer, list) else answer
        if answer == "silence":
            time.sleep(0.6)
        elif isinstance(answer, int):
            self.send_error(answer)
        else:
            self.send_response(200)
            self.send_header("Content-Length", str(len(answer) + 50 * (answer == "cut short")))
            self.end_headers()
            self.wfile.write(answer if isinstance(answer, bytes) else answer.encode())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked = {PRICES: ZILLOW.format(300000), COUNTS: ZILLOW.format(20)}, 0
        server.files |= {name: ZILLOW.format(number) for number, name in enumerate(INDICATORS.values(), 1)}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("DWELLCAST_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DWELLCAST_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "TIMEOUT", 0.3)
        monkeypatch.setattr(download, "BACKOFF", 0)
        monkeypatch.chdir(tmp_path)
        yield server
        server.shutdown()


def age(paths):
    for path in paths:
        os.utime(path, (time.time() - 30 * 86400,) * 2)


def test_zillow_is_downloaded_once_a_week(server, inspect, cell):
    reading = inspect("zillow")
    assert (
        cell(reading.data, "Austin, TX", "2021-02")
        == cell(inspect("zillow").data, "Austin, TX", "2021-02")
        == (300000, 20)
    )
    assert server.asked == 5
    age(reading.paths)
    server.files[PRICES] = ZILLOW.format(310000)
    assert cell(inspect("zillow").data, "Austin, TX", "2021-02") == (310000, 20)


def test_half_a_new_release_is_not_mixed_with_the_old(server, inspect, cell):
    age(inspect("zillow").paths)
    server.files |= {PRICES: ZILLOW.format(310000), COUNTS: 500}
    reading = inspect("zillow")
    assert cell(reading.data, "Austin, TX", "2021-02") == (300000, 20)
    assert "using the zillow files downloaded on" in reading.warnings()[0]


def test_the_newest_uk_release_is_found(server, inspect):
    for days, price in ((70, 2), (130, 1)):
        name = f"UK-HPI-full-file-{date.today() - timedelta(days):%Y-%m}.csv"
        server.files[name] = f"Date,RegionName,AreaCode,AveragePrice\n01/01/2020,York,E06000014,{price}\n"
    assert inspect("uk-hpi").data.price.item() == 2


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (404, "may have moved"),
        ("<html>", "may have moved"),
        (403, r"refused to give \S+ \(403\)\. It may be blocking"),
        (503, "Try again later"),
        ("silence", "offline"),
        ("cut short", "broke off"),
    ],
)
def test_failures_say_what_to_do_and_leave_nothing_behind(server, inspect, tmp_path, answer, message):
    server.files[COUNTS] = answer
    with pytest.raises(DwellcastError, match=f"{message}.*Download the files from"):
        inspect("zillow")
    assert not list(tmp_path.rglob("*.csv"))


@pytest.mark.parametrize(
    "answer", ['{"error": "busy"}', "<html>", "Try later", ZILLOW.format(31)[:-5], ZILLOW.partition("\n")[0] + "\n"]
)
def test_the_cache_stays_until_the_new_files_have_been_read(server, inspect, cell, answer):
    age(inspect("zillow").paths)
    server.files[COUNTS] = answer
    reading = inspect("zillow")
    assert cell(reading.data, "Austin, TX", "2021-02") == (300000, 20)
    assert "using the zillow files downloaded on" in reading.warnings()[0]


def test_a_busy_server_is_asked_again(server, inspect, cell):
    server.files[COUNTS] = [503, 503, ZILLOW.format(25)]
    assert cell(inspect("zillow").data, "Austin, TX", "2021-02") == (300000, 25)


def test_zillow_s_indicators_come_too_and_one_can_be_done_without(server, inspect):
    server.files[INDICATORS["heat"]] = 404
    for reading in (inspect("zillow"), inspect("zillow")):
        assert {name: grid[0, 0] for name, grid in reading.data.covariates.items()} == {
            "inventory": 1,
            "days_to_pending": 3,
        }
        assert reading.warnings()[0].startswith("going on without heat")


def test_fhfa_and_bis(server, inspect):
    with zipfile.ZipFile(packed := BytesIO(), "w") as archive:
        archive.writestr(
            "WS_SPP_csv_col.csv", "FREQ,REF_AREA,VALUE,UNIT_MEASURE,2020-Q1,2020-Q2,2020-Q3\nQ,AT,N,628,1,2,3\n"
        )
    server.files["WS_SPP_csv_col.zip"] = packed.getvalue()
    server.files["hpi_at_metro.csv"] = "".join(f'"Waco, TX",47380,2020,{n},{n}.00,( 1.00)\n' for n in (1, 2, 3))
    assert inspect("fhfa").data.price.tolist() == inspect("bis").data.price.tolist() == [[1, 2, 3]]
