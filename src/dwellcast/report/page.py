"""Self-contained HTML pages. Escaping is on, and nothing is fetched from a network."""

import gzip
import json
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dwellcast.charts.chart import Chart
from dwellcast.wording import MINUS, cell, signed

_BASIC_PLOTLY = Path(__file__).parent / "bundled/plotly-basic.min.js.gz"


def render(template: str, *, basic: bool = False, **context: Any) -> str:
    """Fill a template that extends base.html.j2, whose macros `chart(figure)` and `table(frame)` it may call.

    A `basic` page draws only lines, dots and bars. It is 3.5 MB smaller, and opens about a second sooner.
    """
    if basic:
        plotly = gzip.decompress(_BASIC_PLOTLY.read_bytes()).decode()
    else:
        from plotly.offline import get_plotlyjs

        plotly = get_plotlyjs()
    return _environment().get_template(template).render(plotly=Markup(plotly), **context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("dwellcast.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {"plain_figure": _plain_figure, "cell": cell, "signed": signed}
    environment.globals["MINUS"] = MINUS
    return environment


def _plain_figure(figure: Any) -> Any:
    """A chart or a Plotly figure, with null for NaN."""
    text = json.dumps(vars(figure)) if isinstance(figure, Chart) else figure.to_json()
    return json.loads(text, parse_constant=lambda _: None)
