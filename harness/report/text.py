"""Words and numbers as every report writes them."""

import re
from collections.abc import Sequence

# Control characters, what reorders or breaks a line unseen, and what XML cannot hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]",
)
# The folders of an absolute path. A tensor's name, which may look like one, is in double quotes.
_FOLDERS = re.compile(
    r"""((?:output|input|in) "[^"]*")|(?<![^\s'"`(\[=,:])(?:~|\.\.)?(?:/[^\s/'"`,:()]+)+/(?=[^\s/])"""
)


def without_paths(text: str) -> str:
    """For what leaves this host. Of a path, only its last name stays."""
    return _FOLDERS.sub(lambda match: match[1] or "", text)


def without_flags(words: Sequence[str], *flags: str) -> list[str]:
    """A command's words, less these flags and their values."""
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if before not in flags and word.partition("=")[0] not in flags]


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would obey and XML would refuse."""
    return text if text.isprintable() else _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def abridged(name: str, length: int) -> str:
    """Without its middle, since names that start alike often differ at the end."""
    name, half = one_line(name), max(length - 2, 2) // 2
    return name if len(name) <= length else f"{name[:half]}..{name[-half:]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 3) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def percent(part: int, whole: int) -> str:
    """Only all is 100%, and only none is 0%."""
    if not whole:
        return "n/a"
    if part in (0, whole):
        return f"{part // whole:.0%}"
    return f"{min(max(part / whole, 0.001), 0.999):.1%}"
