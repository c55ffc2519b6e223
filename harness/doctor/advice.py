"""What the doctor says of one device: its chip, its stacks, the files to get and the entries to paste."""

import itertools
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from harness.doctor.stacks import Stack
from harness.doctor.visits import Visit


@dataclass(frozen=True)
class Suggestion:
    name: str
    keys: dict[str, object]
    missing: list[str]  # of the files that it needs


@dataclass(frozen=True)
class Advice:
    title: str
    lines: list[str]
    suggestions: list[Suggestion]  # best first


def advise(visits: Sequence[Visit], folder: Path) -> list[Advice]:
    """`folder` is that of `devices.yaml`."""
    stems: list[str] = []
    for visit in visits:
        stems.append(_stem(visit.model, stems))
    return [_advice(visit, stem, folder) for visit, stem in zip(visits, stems, strict=True)]


def as_yaml(suggestions: Sequence[Suggestion]) -> list[str]:
    """The lines that go under `devices:`."""
    entries = {suggestion.name: suggestion.keys for suggestion in suggestions}
    return yaml.dump(
        entries, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=200
    ).splitlines()


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True  # each entry must stand alone


def _stem(model: str, taken: Container[str]) -> str:
    words = "-".join(re.findall(r"[a-z0-9]+", model.lower())[:4]) or "device"
    names = itertools.chain([words], (f"{words}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


def _advice(visit: Visit, stem: str, folder: Path) -> Advice:
    title = f"{visit.model} ({visit.name})" if visit.reach or not visit.stacks else visit.name.capitalize()
    if not visit.stacks:
        return Advice(title, list(visit.remarks), [])
    lines, suggestions = [f"chip: {visit.chip}", *visit.remarks], []
    for stack in visit.stacks:
        if not stack.keys:
            lines.append(f"no entry: {stack.title}")
            continue
        keys = {"backend": stack.keys["backend"], **visit.reach, **stack.keys}
        missing = [path for path in stack.needs if not (folder / path).is_file()]
        suggestions.append(Suggestion(f"{stem}-{stack.suffix}", keys, missing))
        lines += [f"{suggestions[-1].name}: {stack.title}", *_needs(stack, missing)]
    if visit.lacks_nnapi:
        lines.insert(1, f"It has no NNAPI driver but the CPU's. Use {suggestions[0].name} instead.")
    return Advice(title, lines, suggestions)


def _needs(stack: Stack, missing: Sequence[str]) -> list[str]:
    lines = []
    for source, paths in itertools.groupby(missing, stack.needs.get):
        lines += [f"  needs {path}" for path in paths]
        lines.append(f"    from {source}")
    return lines
