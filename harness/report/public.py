"""What outsiders are told of a device and a run: identity and versions, and nothing of this host."""

import shlex
from pathlib import PurePosixPath

from harness.report.summary import Summary
from harness.report.text import without_paths

_PRIVATE = ("serial", "host", "address")  # which unit it was, and where
_LABELS = {
    "simulated": "a simulated driver, and no real device",
    "vendor's emulator": "the vendor's emulator on a host, and not the chip",
    "CPU": "it computes on a CPU",
}


def identity_facts(summary: Summary, device: str) -> list[tuple[str, str]]:
    """Each with its label."""
    facts = [("Note", "; ".join(_LABELS.get(each, each) for each in summary.labels(device)))]
    if identity := summary.run.devices.get(device):
        facts += [("Driver", identity.driver), ("Backend", identity.backend)]
        facts += [(name, fact) for name, fact in identity.details.items() if name not in _PRIVATE]
    return [(name, without_paths(fact)) for name, fact in facts if fact]


def run_facts(summary: Summary, device: str) -> list[tuple[str, str]]:
    run = summary.run
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    return [
        ("Tolerance", without_paths(run.tolerance_of(device))),
        ("Tested", f"{run.started[:10]}, with {versions}"),
    ]


def public_words(command: str, directory: str) -> list[str]:
    """A path below `directory`, where the run was started, is given from there. Any other is its name."""

    def public(word: str) -> str:
        start, equals, rest = word.rpartition("=") if word.startswith("--") else ("", "", word)
        path = PurePosixPath(rest)
        if directory not in ("", "/") and path.is_relative_to(directory):
            path = path.relative_to(directory)
            rest = f"./{path}" if str(path).startswith("-") else str(path)
        return start + equals + (path.name if path.is_absolute() or ".." in path.parts else rest)

    try:
        words = shlex.split(command)
    except ValueError:
        return []
    names = ("--case", "--device", "--output-node", "--signature")  # ONNX's names may look like paths
    return [
        word if before in names or word.partition("=")[0] in names else public(word)
        for before, word in zip(["", *words], words, strict=False)
    ]
