"""List the simulated driver faults, with the operations that each affects."""

import argparse
import json
import textwrap


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a list of {name, description, operations}")


def execute(options: argparse.Namespace) -> int:
    from harness.faults import KINDS, summary

    affected = {name: sorted(kind.operations) for name, kind in KINDS.items()}
    if options.json:
        rows = [
            {"name": name, "description": summary(name), "operations": ops} for name, ops in affected.items()
        ]
        print(json.dumps(rows, indent=2))
        return 0
    for name, operations in affected.items():
        print(f"{name}: {summary(name)}")
        print(textwrap.fill(" ".join(operations), 100, initial_indent="    ", subsequent_indent="    "))
    return 0
