"""Bring AOSP's official specs into the cache."""

import argparse
import shlex
import sys

from harness.cli import common


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("suite", choices=["aosp"], help="the specs of AOSP's NeuralNetworks module")
    add("--from", dest="url", metavar="URL", help="a git URL or folder (default: a mirror on GitHub)")
    add("--commit", metavar="COMMIT", help="a full commit id, a branch or a tag (default: the pinned commit)")
    add("--print-path", action="store_true", help="print only the folder on standard output, for scripts")


def execute(options: argparse.Namespace) -> int:
    from harness.loading.aosp import PINNED_COMMIT, download
    from harness.report.summary import counted

    specs = download(options.url, options.commit, common.complain)
    state = "Downloaded" if specs.is_new else "The cache already holds"
    which = "the pinned commit" if specs.commit == PINNED_COMMIT else "not the pinned commit"
    print(
        f"{state} {counted(specs.count, 'spec')} of {specs.commit} ({which}). Run them with:\n"
        f"  harness run {shlex.quote(str(specs.folder))} --device reference",
        file=sys.stderr if options.print_path else sys.stdout,
    )
    if options.print_path:
        print(specs.folder)
    return 0
