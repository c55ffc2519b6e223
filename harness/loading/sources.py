"""From the paths that a user types to the files that hold cases."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness import bundled
from harness.files import as_text
from harness.formats import cases
from harness.formats.onnx.reader.layout import MODEL, data_sets
from harness.formats.registry import format_of, model_suffixes
from harness.loading.unread_formats import ADVICE, refusal
from harness.results.folder import is_run_folder

SPEC_SUFFIX = ".mod.py"


class Unreachable(str):
    """The message for a place that may hold specs, and cannot be searched."""


@dataclass(frozen=True)
class Source:
    """`spec` names the file in results: its path below the folder that was given, or its own name."""

    path: Path
    spec: str
    has_test_data: bool = False  # it stands for its folder, which is in ONNX's test layout

    @property
    def typed(self) -> Path:
        """The path that gives it."""
        return self.path.parent if self.has_test_data else self.path

    @property
    def is_code(self) -> bool:
        return self.path.name.lower().endswith(SPEC_SUFFIX)

    @property
    def is_model(self) -> bool:
        return format_of(self.path) is not None

    @property
    def stem(self) -> str:
        """`spec` without its suffix."""
        if self.has_test_data:
            return self.spec
        return next(self.spec[: -len(suffix)] for suffix in _suffixes() if self.spec.lower().endswith(suffix))


def find_sources(paths: Sequence[Path]) -> tuple[list[Source], list[str]]:
    """Each file once, and a message for each path that gave none. No path means the quick set."""
    found: dict[str, Source] = {}
    problems: list[str] = []
    files_of = f"case files ({', '.join(cases.SUFFIXES)}) or models ({', '.join(model_suffixes())})"
    kinds = f"specs ({SPEC_SUFFIX}), {files_of}"
    for path in paths or [Path(bundled.QUICK)]:
        sources = []
        if files := bundled.specs_of(path):
            sources = [Source(file, file.relative_to(bundled.SPECS).as_posix()) for file in files]
        elif os.path.lexists(path) and (refused := refusal(path)):
            problems.append(refused)
        elif data_sets(path):
            sources = [Source(path / MODEL, Path(os.path.abspath(path)).name, True)]  # noqa: PTH100
        elif os.path.isdir(path):  # noqa: PTH112 (Path's own raises for an unreadable or overlong path)
            sources = list(_walk(path, problems))
            if not sources:
                problems.append(f"{path}: this folder holds no {kinds}")
        elif not os.path.lexists(path) and str(path).startswith(bundled.PREFIX):
            choices = f"{bundled.QUICK}, {bundled.FULL} or one spec, such as {bundled.PREFIX}add.mod.py"
            problems.append(f"{path}: this release bundles no such spec; give {choices}")
        elif not os.path.lexists(path):
            problems.append(f"{path}: no such file or folder")
        elif path.name.lower().endswith(_suffixes()):
            sources = [Source(path, path.name)]
        else:
            problems.append(f"{path}: the harness reads {kinds}, and this is none of those; {ADVICE}")
        for source in sources:
            found.setdefault(os.path.realpath(source.typed), source)
    # Results are keyed by `spec`, so two files that would share one go by their whole paths.
    uses = Counter(source.spec for source in found.values())
    named = (s if uses[s.spec] == 1 else replace(s, spec=s.typed.as_posix()) for s in found.values())
    return [replace(source, spec=as_text(source.spec)) for source in named], problems


def _suffixes() -> tuple[str, ...]:
    return SPEC_SUFFIX, *cases.SUFFIXES, *model_suffixes()


def _walk(top: Path, problems: list[str]) -> Iterator[Source]:
    def complain(error: OSError) -> None:
        problems.append(Unreachable(f"{error.filename}: cannot read this folder: {error.strerror}"))

    suffixes, visited = _suffixes(), set()
    for folder, subfolders, files in os.walk(top, onerror=complain, followlinks=True):
        here = Path(folder)
        visited.add(here.resolve())
        if MODEL in files and data_sets(here):
            subfolders.clear()
            yield Source(here / MODEL, here.relative_to(top).as_posix(), True)
            continue
        # A run folder holds a copy of each failed case, which nobody means to run as part of a suite.
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not (name.startswith(".") or (here / name).resolve() in visited or is_run_folder(here / name))
        )
        for file in (here / name for name in sorted(files) if not name.startswith(".")):
            if file.name.lower().endswith(suffixes):
                yield Source(file, file.relative_to(top).as_posix())
            elif file.is_symlink() and not os.path.exists(file):  # noqa: PTH110 (Path's own can raise)
                problems.append(Unreachable(f"{file}: it is a link to nothing; mend it or remove it"))
