"""Builds markup in which text from a run can never be taken for tags."""

from xml.etree.ElementTree import Element

from harness.report.text import printable


def h(selector: str, *children: Element | str | None, **attributes: str) -> Element:
    """An element, from `tag.class.class`. A string is always text, never markup."""
    tag, *classes = selector.split(".")
    element = Element(tag, {name.replace("_", "-"): printable(value) for name, value in attributes.items()})
    if classes:
        element.set("class", " ".join(classes))
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + printable(child)
        elif child:
            element.text = (element.text or "") + printable(child)
    return element
