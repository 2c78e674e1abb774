"""What the browser tests do to a page."""

import numpy as np

from dwellcast.wording import MINUS


def drawn(page, chart, line):
    """The values that Plotly has drawn for one line of a chart."""
    page.locator(f"#{chart}").scroll_into_view_if_needed()
    page.wait_for_selector(f"#{chart} .scatterlayer .trace", state="attached")
    find = "([chart, line]) => byId(chart)._fullData.find((trace) => trace.meta === line).y"
    return np.array(page.evaluate(find, [chart, line]), dtype=float)


def choose(page, text):
    page.fill("#search", text)
    page.click("#table tbody tr")


def listed(page):
    return page.locator("#table tbody button").all_text_contents()


def cells(page, rows):
    """The text of each cell of these rows."""
    return page.locator(rows).evaluate_all(
        "(rows) => rows.map((row) => [...row.cells].map((c) => c.textContent.trim()))"
    )


def draw_everything(page):
    page.evaluate("document.querySelectorAll('.chart').forEach(charts.draw)")


def number(text):
    """`+5.2%`, `under 1%` or `£1,200`."""
    digits = float("".join(each for each in text.replace(MINUS, "-") if each in "-.0123456789"))
    return digits / 100 if text.endswith("%") else digits


def in_sight(page, selector):
    """Whether its middle is on the screen, with nothing over it."""
    return page.locator(selector).evaluate("""(box) => {
      const {x, y, width, height} = box.getBoundingClientRect();
      return box.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }""")
