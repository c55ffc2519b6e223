"""`labctl`: changes the drivers' rules, and causes mishaps, from inside the lab."""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

from .common import LabError
from .mishaps import MISHAPS, Victim, mishaps_of
from .options import Machine, add_rules, addressed, parser_with_rules
from .rules import RuleBook, one_of
from .sandbox import state_folder

_REVIVAL_SECONDS = 10


def main(arguments: Sequence[str]) -> int:
    lab = Path(arguments[0])
    machines = sorted(map(Machine.load, lab.glob("*/state")), key=lambda machine: machine.number)
    parser = parser_with_rules("labctl", "Changes what the lab's drivers do.")
    parser.add_argument(
        "--reset",
        nargs="?",
        const="all",
        metavar="N",
        help="first drop the rules, and free hung and dead drivers",
    )
    parser.add_argument("--inject", metavar="[N:]MISHAP", help=f"one of {', '.join(MISHAPS)}")
    parser.add_argument("--seconds", type=float, default=1, help="how long the mishap lasts (default: 1)")
    options = parser.parse_args(arguments[1:])
    if not (options.reset or options.driver or options.inject):
        parser.error("give --driver, --reset or --inject")
    add_rules(parser, options.driver, machines)
    if options.reset:
        try:
            chosen, rest = addressed(f"{options.reset}:", machines)
        except ValueError as error:
            parser.error(f"--reset: {error}")
        if rest not in ("", "all:"):
            parser.error("--reset takes a phone's number, a board's name, or nothing")
        for machine in chosen:
            _reset(state_folder(lab, machine), machine)
    for machine in machines:
        RuleBook(state_folder(lab, machine)).add(machine.rules)
    if options.inject:
        _inject(parser, lab, machines, options)
    return 0


def _inject(
    parser: argparse.ArgumentParser, lab: Path, machines: Sequence[Machine], options: argparse.Namespace
) -> None:
    try:
        chosen, name = addressed(options.inject, machines)
        one_of("mishap", name, MISHAPS)
        if not (victims := [machine for machine in chosen if name in mishaps_of(machine)]):
            raise ValueError(f"it cannot happen to a {chosen[0].noun}" if chosen else "the lab is empty")
        for machine in victims:
            MISHAPS[name](Victim(lab, machine), options.seconds)
    except (ValueError, LabError, OSError) as error:
        parser.error(f"--inject {options.inject}: {error}")


def _reset(folder: Path, machine: Machine) -> None:
    RuleBook(folder).reset()
    deadline = time.monotonic() + _REVIVAL_SECONDS
    for device in machine.devices if machine.boots else ():
        while not (folder / f"{device}.socket").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
