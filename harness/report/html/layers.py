"""What `harness locate` found, with a plot of the error by layer. It is plain HTML, and needs no script."""

import math
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from harness.judge.status import Status
from harness.report.html.elements import h
from harness.report.location import facts, headline
from harness.report.text import shortened
from harness.results.location import LayerVerdict, Location

_MOST_RATIO = 1e6
_TICKS = 12
_TEXT_LENGTH = 2000
_LEGEND = (
    ("passed", "within tolerance"),
    ("failed", "wrong"),
    ("changed", "wrong only in combination"),
    ("declined.hatched", "not computed by the device"),
)


def layers_card(location: Location) -> Element:
    terms = (
        each
        for label, text in facts(location)
        for each in (h("dt", label), h("dd", shortened(text, _TEXT_LENGTH)))
    )
    return h("section.card.padded.located", h("h2", headline(location)), h("dl", *terms), _plot(location))


def _plot(location: Location) -> Element | None:
    if not location.layers:
        return None
    first = location.first_wrong
    shown = [first if first and first.index == each.index else each for each in location.layers]
    highest = max(
        (each.error.ratio for each in shown if each.error and each.error.ratio < math.inf), default=0
    )
    decades = max(1, math.ceil(math.log10(min(max(highest, 1), _MOST_RATIO))))
    step = math.ceil(len(shown) / _TICKS)
    involved = {each.index for each in (first, *first.only_with)} if first else set()
    bars = (_bar(each, decades, at % step == 0, each.index in involved) for at, each in enumerate(shown))
    legend = (h("span", h(f"i.{style}"), text) for style, text in _LEGEND)
    return h(
        "figure",
        h("figcaption", h("b", "Error by layer"), h("span.muted", " as a multiple of what is allowed")),
        h("div.plot", *_gridlines(decades), h("ol", *bars)),
        h("p.swatches.muted", *legend),
    )


def _height(ratio: float, decades: int) -> str:
    return f"{min(math.log1p(ratio) / math.log1p(10**decades), 1):.1%}"


def _gridlines(decades: int) -> Iterator[Element]:
    for power in range(decades + 1):
        label = h("span", f"{10**power:,}\N{MULTIPLICATION SIGN}")
        yield h(
            "div.line" if power else "div.line.limit", label, style=f"bottom:{_height(10**power, decades)}"
        )


def _bar(layer: LayerVerdict, decades: int, has_tick: bool, is_blamed: bool) -> Element:
    if layer.status.is_failure:
        style = "changed" if layer.only_with else "failed"
    else:
        style = "passed" if layer.status is Status.PASS else "declined.hatched"
    # What has no error to measure, such as a crash or a refusal, fills its column.
    ratio = layer.error.ratio if layer.error else 0 if layer.status is Status.PASS else math.inf
    said = f"{layer}: {layer.status}" + (f", {layer.error}" if layer.error else "")
    return h(
        "li.blamed" if is_blamed else "li",
        h(f"i.{style}", style=f"height:{_height(ratio, decades)}"),
        h("span", str(layer.index)) if has_tick else None,
        title=said,
        aria_label=said,
    )
