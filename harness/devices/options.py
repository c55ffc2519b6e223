"""A YAML mapping that knows its lines, so that every configuration error names its place."""

import math
import os
from collections.abc import Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

from harness.errors import ConfigError, suggest

Choice = TypeVar("Choice", bound=StrEnum)

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# One of PyYAML's, or one that `_plain` makes in its likeness.
_Node = Any
_Pairs = dict[str, tuple[_Node, _Node]]


class Options:
    """Scalars are read as typed and converted on request, so the serial `0123` stays `0123`.

    Each getter returns its default where the key is absent, and raises `ConfigError` for a wrong value.
    """

    def __init__(self, node: _Node, file: Path, subject: str) -> None:
        self.file = file
        self.subject = subject
        self._node = node
        if node.tag == _NULL:
            self._pairs: _Pairs = {}
        elif node.id == "mapping":
            self._pairs = self._merged(node, {})
        else:
            raise self._error_at(node, f"{subject} must be a mapping of `key: value` lines")

    @classmethod
    def parse(cls, text: str | bytes, file: Path, subject: str = "the file") -> "Options":
        import yaml

        try:
            node = yaml.compose(text, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
            problem = ", ".join(filter(None, (error.context, error.problem)))
            raise ConfigError(f"{file}{line}: this is not valid YAML: {problem}{_hint(error)}") from None
        except yaml.YAMLError as error:
            problem = str(error).splitlines()[0]
            raise ConfigError(f"{file}: this is not UTF-8 text ({problem}); save it as UTF-8") from None
        except RecursionError:
            raise ConfigError(f"{file}: it is nested too deeply") from None
        if node is None:
            raise ConfigError(f"{file}: it is empty")
        return cls(node, file, subject)

    @classmethod
    def of(cls, values: Mapping[str, object], file: Path, subject: str) -> "Options":
        """Options that come from no text, so that PyYAML need not be imported."""
        return cls(_plain(values), file, subject)

    def __contains__(self, key: str) -> bool:
        return key in self._pairs

    def __iter__(self) -> Iterator[str]:
        return iter(self._pairs)

    def allow(self, *keys: str) -> None:
        """Refuses every other key."""
        for key in self._pairs:
            if key not in keys:
                advice = suggest(key, keys) or f"; it takes {', '.join(keys)}"
                raise self.error(key, f'unknown key "{key}" in {self.subject}{advice}')

    def error(self, key: str | None, problem: str) -> ConfigError:
        """An error at the line of `key`, or at the mapping's own line if there is no such key."""
        if key in self._pairs:
            return self._error_at(self._pairs[key][0], problem)
        return self._error_at(self._node, problem)

    def text(self, key: str, default: str = "") -> str:
        return self._scalar(key, self._pairs[key][1]) if key in self else default

    def texts(self, key: str) -> tuple[str, ...]:
        """A list; a single value is a list of one."""
        return tuple(self._scalar(key, item) for item in self._items(key))

    def path(self, key: str) -> Path:
        """A path on this host, relative to the file."""
        return self.resolve(self.text(key))

    def resolve(self, path: str) -> Path:
        return self.file.absolute().parent / os.path.expanduser(path)  # noqa: PTH111 (Path's own can raise)

    def number(self, key: str, default: float, most: float = math.inf) -> float:
        """A number above 0."""
        try:
            value = float(self.text(key, str(default)))
        except ValueError:
            value = math.nan
        if not 0 < value <= most or math.isinf(value):
            limit = f" and at most {most:g}" if most < math.inf else ""
            raise self._wrong(key, f"a number above 0{limit}")
        return value

    def integer(self, key: str, default: int, most: float = math.inf) -> int:
        """A whole number above 0."""
        value = self.number(key, default, most)
        if not value.is_integer():
            raise self._wrong(key, "a whole number")
        return int(value)

    def flag(self, key: str, default: bool = False) -> bool:
        value = _FLAGS.get(self.text(key, str(default)).lower())
        if value is None:
            raise self._wrong(key, "true or false")
        return value

    def choice(self, key: str, default: Choice) -> Choice:
        options = type(default)
        try:
            return options(self.text(key, default))
        except ValueError:
            raise self._wrong(key, f"one of {', '.join(options)}") from None

    def section(self, key: str, subject: str | None = None) -> "Options":
        """A nested mapping; the key must be present."""
        return Options(self._pairs[key][1], self.file, subject or f'"{key}" of {self.subject}')

    def sections(self, key: str, subject: str, short_for: str = "") -> list["Options"]:
        """A list of mappings; a single one is a list of one. A lone value may be short for one of a key."""
        items = (_spelled_out(short_for, item) if short_for else item for item in self._items(key))
        return [Options(item, self.file, subject) for item in items]

    def _items(self, key: str) -> list[_Node]:
        if key not in self:
            return []
        node = self._pairs[key][1]
        return list(node.value) if node.id == "sequence" else [node]

    def _scalar(self, key: str, node: _Node) -> str:
        if node.tag == _NULL or node.value == "":
            raise self.error(key, f'"{key}" in {self.subject} has no value')
        if node.id != "scalar":
            raise self.error(
                key, f'"{key}" in {self.subject} must be a single value, not a list or a mapping'
            )
        if "\0" in node.value:
            raise self.error(key, f'"{key}" in {self.subject} holds a NUL character')
        return str(node.value).strip()

    def _wrong(self, key: str, wanted: str) -> ConfigError:
        return self.error(key, f'"{key}" in {self.subject} is "{self.text(key)}", but must be {wanted}')

    def _error_at(self, node: _Node, problem: str) -> ConfigError:
        line = f":{node.start_mark.line + 1}" if node.start_mark else ""
        return ConfigError(f"{self.file}{line}: {problem}")

    def _merged(self, node: _Node, seen: dict[int, _Pairs]) -> _Pairs:
        """Applies `<<` keys. `seen` keeps aliases that repeat or form a cycle from multiplying the work."""
        if id(node) in seen:
            return seen[id(node)]
        pairs = seen[id(node)] = {}
        inherited: list[_Node] = []
        for key, value in node.value:
            if key.tag == _MERGE:
                inherited += value.value if value.id == "sequence" else [value]
            elif key.id != "scalar":
                raise self._error_at(key, f"a key in {self.subject} must be a plain name")
            elif key.value in pairs:
                raise self._error_at(key, f'"{key.value}" appears twice in {self.subject}')
            else:
                pairs[key.value] = key, value
        for base in inherited:
            if base.id != "mapping":
                raise self._error_at(base, '"<<" must be given a mapping')
            for name, pair in list(self._merged(base, seen).items()):
                pairs.setdefault(name, pair)
        return pairs


def _spelled_out(key: str, node: _Node) -> _Node:
    if node.id != "scalar" or node.tag == _NULL:
        return node
    name = SimpleNamespace(id="scalar", tag="", value=key, start_mark=node.start_mark)
    return SimpleNamespace(id="mapping", tag="", value=[(name, node)], start_mark=node.start_mark)


def _plain(value: object) -> _Node:
    if isinstance(value, Mapping):
        pairs = [(_plain(key), _plain(item)) for key, item in value.items()]
        return SimpleNamespace(id="mapping", tag="", value=pairs, start_mark=None)
    return SimpleNamespace(id="scalar", tag="", value=str(value), start_mark=None)


def _hint(error: Any) -> str:
    """Names a cause that cannot be seen in an editor."""
    if "'\\t'" in str(error.problem):
        return "; indent with spaces, not tabs"
    before, found, _ = (getattr(error.problem_mark, "buffer", None) or "").partition("\N{NO-BREAK SPACE}")
    line = before.count("\n") + 1
    return f"; line {line} has a no-break space, so type it again as a plain one" if found else ""
