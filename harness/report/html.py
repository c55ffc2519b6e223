"""One self-contained page."""

import jinja2

from harness.report.summary import Summary, printable

_FAILURES_SHOWN = 1000


def render_html(summary: Summary) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("index.html").render(summary=summary, failures_shown=_FAILURES_SHOWN)
    return printable(page).encode()
