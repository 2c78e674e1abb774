"""Self-contained HTML pages. Escaping is on, and nothing is fetched from a network."""

import json
from functools import cache
from typing import Any

import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from dwellcast.report.style import TEMPLATE
from dwellcast.wording import cell


def render(template: str, **context: Any) -> str:
    """Fill a template that extends base.html.j2, whose macros `chart(figure)` and `table(frame)` it may call."""
    page = _environment().get_template(template)
    return page.render(plotly=Markup(get_plotlyjs()), chart_style=TEMPLATE, **context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("dwellcast.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"plain_figure": _plain_figure, "cell": cell}
    return environment


def _plain_figure(figure: go.Figure) -> Any:
    return json.loads(figure.to_json())
