"""One self-contained page. The first screen is plain HTML, and `source/` draws the rest from data."""

import base64
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import msgspec

from harness.report.html.data import json_parts, page_data
from harness.report.html.elements import h
from harness.report.html.first_screen import first_screen
from harness.report.html.layers import layers_card
from harness.report.summary import Summary
from harness.results.folder import RunFolder

LIMIT_BYTES = 10_000_000

_SOURCE = Path(__file__).with_name("source")
_IMPORT = re.compile(r'^import [^;]* from "\./([\w.-]+)";\n', re.MULTILINE)


def render_html(summary: Summary, folder: RunFolder, limit: int = LIMIT_BYTES) -> bytes:
    """Every result's status is always there. Messages, graphs and tensors are left out to stay in `limit`."""
    return b"".join(html_parts(summary, folder, limit))


def html_parts(summary: Summary, folder: RunFolder, limit: int = LIMIT_BYTES) -> Iterator[bytes | memoryview]:
    script = _bundle("main.js", set())
    theme = _bundle("theme.js", set())
    policy = (
        f"default-src 'none'; script-src {_hashes(script, theme)}; style-src 'unsafe-inline'; img-src data:"
    )
    head = h(
        "head",
        h("meta", charset="utf-8"),
        h("meta", http_equiv="Content-Security-Policy", content=policy),
        h("meta", name="viewport", content="width=device-width, initial-scale=1"),
        h("link", rel="icon", href="data:,"),
        h("title", f"{summary.verdict} · npu-harness"),
        h("script", theme),
        h("style", "".join(path.read_text("utf-8") for path in sorted(_SOURCE.glob("*.css")))),
    )
    body = first_screen(summary, layers_card(summary.location) if summary.location else None)
    markup = (ElementTree.tostring(part, "unicode", method="html") for part in (head, body))
    start = '<!doctype html>\n<html lang="en">\n{}\n<body>\n{}\n'.format(*markup).encode()
    start += b'<script type="application/json" id="data">'
    end = f'</script>\n<script type="module">{script}</script>\n</body>\n</html>\n'.encode()
    yield start
    yield from json_parts(page_data(summary, folder, limit - len(start) - len(end), _encoded), _encoded)
    yield end


def _hashes(*scripts: str) -> str:
    digests = (base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in scripts)
    return " ".join(f"'sha256-{digest}'" for digest in digests)


def _encoded(value: object) -> bytes:
    return msgspec.json.encode(value).replace(b"<", b"\\u003c")


def _bundle(name: str, seen: set[str]) -> str:
    """A module after those that it imports. A page on disk cannot load modules, so they share one scope."""
    if name in seen:
        return ""
    seen.add(name)
    text = (_SOURCE / name).read_text("utf-8")
    imported = "".join(_bundle(other, seen) for other in _IMPORT.findall(text))
    return imported + re.sub(r"(?m)^export ", "", _IMPORT.sub("", text))
