"""What `harness locate` found, with a plot of the error by layer. It is plain HTML, and needs no script."""

import math
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from harness.judge.status import Status
from harness.report.html.elements import h
from harness.report.location import address_of, by_operator, facts, headline, layer_lists, what_to_send
from harness.report.text import shortened
from harness.results.location import LayerVerdict, Location, Reproducer

_MOST_RATIO = 1e6
_TICKS = 12
_LINKS_SHOWN = 20
_TEXT_LENGTH = 2000
_LEGEND = (
    ("passed", "within tolerance"),
    ("failed", "wrong"),
    ("changed", "wrong only in combination"),
    ("declined.hatched", "not computed by the device"),
)


def layers_card(location: Location) -> Element:
    first, lists = location.first_wrong, layer_lists(location)
    links = {label: list(_linked(location, layers)) for label, layers in lists.items() if layers}
    if first:
        places = {each.index: each for each in location.layers}
        parts = [places[each.index] for each in (*first.only_with, first) if each.index in places]
        links["Result"] = [
            _link(location, first.case, first.status),
            f": {shortened(first.message, _TEXT_LENGTH)}",
        ]
        links["Each alone"] = list(_linked(location, parts)) if first.only_with else []
    said = [*facts(location), *([("Each alone", "")] if first and first.only_with else [])]
    terms = []
    for label, text in said:
        words = links.get(label) or [shortened(text, _TEXT_LENGTH)]
        if label == "Whole model" and (whole := location.whole):
            words = [
                _link(location, whole.case, whole.status),
                shortened(text, _TEXT_LENGTH)[len(whole.status) :],
            ]
        terms += [h("dt", label), h("dd", *words)]
    title = _link(location, first.case, headline(location)) if first else headline(location)
    page = h("p", h("a", "The model's page", href="#view=models"), " has each layer's figures.")
    return h(
        "section.card.padded.located",
        h("h2", title),
        *(_to_send(location.reproducer) if location.reproducer else ()),
        h("dl", *terms),
        _plot(location),
        page if location.layers else None,
    )


def _to_send(reproducer: Reproducer) -> Iterator[Element]:
    holds, warning = what_to_send(reproducer)
    if not reproducer.folder:
        yield h("p.notice.flaky", holds)
        return
    name = f"{reproducer.folder}/"
    folder = h("a", name, href=name) if reproducer.folder.isidentifier() else name
    yield h(
        "p.notice.flaky" if warning else "p.notice.passed",
        *(h("strong", "What to send: "), folder, f", in the run folder. {holds}"),
        *(("\n", h("strong", "Warning: "), warning) if warning else ()),
    )


def _link(location: Location, case: str, *children: Element | str | None, **attributes: str) -> Element:
    return h("a", *children, href=address_of(location, case), **attributes)


def _linked(location: Location, layers: Sequence[LayerVerdict]) -> Iterator[Element | str]:
    """Such as `ADD at 3, 5; MUL at 4`."""
    for number, (operator, alike) in enumerate(by_operator(layers).items()):
        yield f"{'; ' if number else ''}{operator} at "
        for at, layer in enumerate(alike[:_LINKS_SHOWN]):
            yield ", " if at else ""
            yield _link(location, layer.case, str(layer.index), title=str(layer))
        if more := alike[_LINKS_SHOWN:]:
            yield f" and {len(more):,} more"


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
    bars = (
        _bar(location, each, decades, at % step == 0, each.index in involved) for at, each in enumerate(shown)
    )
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


def _bar(location: Location, layer: LayerVerdict, decades: int, has_tick: bool, is_blamed: bool) -> Element:
    if layer.status.is_failure:
        style = "changed" if layer.only_with else "failed"
    else:
        style = "passed" if layer.status is Status.PASS else "declined.hatched"
    # What has no error to measure, such as a crash or a refusal, fills its column.
    ratio = layer.error.ratio if layer.error else 0 if layer.status is Status.PASS else math.inf
    said = f"{layer}: {layer.status}" + (f", {layer.error}" if layer.error else "")
    bar = h(f"i.{style}", style=f"height:{_height(ratio, decades)}")
    tick = h("span", str(layer.index)) if has_tick else None
    # Hundreds of bars would be as many stops for the keyboard, which has the model's page for the others.
    link = _link(location, layer.case, bar, title=said, aria_label=said, tabindex="0" if is_blamed else "-1")
    return h("li.blamed" if is_blamed else "li", link, tick)
