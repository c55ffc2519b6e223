"""Reads the code blocks of the manual. docs/contributing.md describes the comments that direct them."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from harness.cli import _parse
from tests.support.cli import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

_BLOCK = re.compile(r"^((?: *<!-- test: .* -->\n+)*)( *)```(\w*)\n((?s:.*?))^\2```$", re.MULTILINE)
_COMMAND = re.compile(r"(\w+=\S+ +)*(harness|pytest|python|pip|labctl|scripts/\S+) ")
_DIRECTIONS = ("skip", "file", "before", "exit", "lab", "needs")


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str
    directions: dict[str, str]

    @property
    def is_spec(self):
        return self.language == "python" and re.search(r"\b(Example|Check)\(", self.text)

    @property
    def is_program(self):
        return self.language == "python" and re.search(r"^(from|import) ", self.text, re.MULTILINE)


def blocks(page: Path):
    text = page.read_text()
    for match in _BLOCK.finditer(text):
        comments, indent, language, body = match.groups()
        place = f"{page.relative_to(ROOT)}:{text.count(chr(10), 0, match.start(3)) + 1}"
        directions = dict(re.findall(r"<!-- test: (\w+):? *(.*?) *-->", comments))
        for word, argument in directions.items():
            assert word in _DIRECTIONS and argument, f"{place}: write one of {_DIRECTIONS}, with its argument"
        body = re.sub(f"(?m)^{indent}", "", body)
        if language in ("bash", "shell") or (not language and _COMMAND.match(body)):
            language = "sh"
        yield Block(place, language, body, directions)


def prose(page: Path):
    return _BLOCK.sub("", page.read_text())


def write_files(page: Path, folder: Path):
    """Writes every block that is directed to a file."""
    for block in blocks(page):
        write_file(block, folder)


def write_file(block: Block, folder: Path):
    if name := block.directions.get("file"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(block.text)


def harness_commands(script):
    """The arguments of each `harness` command in a shell script."""
    for line in script.replace("\\\n", " ").splitlines():
        for command in re.findall(r"(?:^|[ (])harness ([^|&;>)]*)", line.partition(" #")[0]):
            yield shlex.split(command)


def parse(arguments):
    """What the real parser makes of a command line. Raises `SystemExit` for a wrong one."""
    return _parse(list(arguments))


def help_text(capsys, *command):
    try:
        parse([*command, "--help"])
    except SystemExit as stop:
        assert stop.code == 0, f"there is no `harness {' '.join(command)}`"
    return capsys.readouterr().out


def flags_in(text):
    return set(re.findall(r"(?<![\w-])(--[a-z][\w-]*|-[a-z]\b)", text))
