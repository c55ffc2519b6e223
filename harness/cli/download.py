"""Bring AOSP's official specs, or ONNX's node tests, into the cache."""

import argparse
import shlex
import sys
from pathlib import Path

from harness.cli import common
from harness.errors import ConfigError


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "suite",
        choices=["aosp", "onnx"],
        help="the specs of AOSP's NeuralNetworks module, or ONNX's node tests",
    )
    add("--from", dest="url", metavar="URL", help="a git URL or folder (default: a mirror on GitHub)")
    add("--commit", metavar="COMMIT", help="a full commit id, a branch or a tag (default: the pinned commit)")
    add("--print-path", action="store_true", help="print only the folder on standard output, for scripts")


def execute(options: argparse.Namespace) -> int:
    folder, story = _onnx(options) if options.suite == "onnx" else _aosp(options)
    print(
        f"{story} Run them with:\n  harness run {shlex.quote(str(folder))} --device reference",
        file=sys.stderr if options.print_path else sys.stdout,
    )
    if options.print_path:
        print(folder)
    return 0


def _aosp(options: argparse.Namespace) -> tuple[Path, str]:
    from harness.loading.aosp import PINNED_COMMIT, download
    from harness.report.summary import counted

    specs = download(options.url, options.commit, common.complain)
    state = "Downloaded" if specs.is_new else "The cache already holds"
    which = "the pinned commit" if specs.commit == PINNED_COMMIT else "not the pinned commit"
    return specs.folder, f"{state} {counted(specs.count, 'spec')} of {specs.commit} ({which})."


def _onnx(options: argparse.Namespace) -> tuple[Path, str]:
    from harness.loading.node_tests import download
    from harness.report.summary import counted

    if options.url is not None or options.commit is not None:
        raise ConfigError("--from and --commit are for aosp; ONNX's tests come from the installed package")
    tests = download(common.complain)
    state = "Wrote" if tests.is_new else "The cache already holds"
    left_out = "".join(f" Left out: {count:,} that {why}." for why, count in tests.left_out.items())
    return tests.folder, f"{state} {counted(tests.count, 'node test')} of onnx {tests.version}.{left_out}"
