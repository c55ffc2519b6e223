"""`labctl`: changes the drivers' rules, and causes mishaps, from inside the lab."""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

from .common import LabError
from .mishaps import MISHAPS, Victim
from .options import Phone, add_rules, addressed, parser_with_rules
from .phone import state_folder
from .rules import RuleBook, one_of

_REVIVAL_SECONDS = 10


def main(arguments: Sequence[str]) -> int:
    lab = Path(arguments[0])
    phones = sorted(map(Phone.load, lab.glob("*/state")), key=lambda phone: phone.number)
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
    add_rules(parser, options.driver, phones)
    if options.reset:
        try:
            chosen, rest = addressed(f"{options.reset}:", phones)
        except ValueError as error:
            parser.error(f"--reset: {error}")
        if rest not in ("", "all:"):
            parser.error("--reset takes a phone's number, or nothing")
        for phone in chosen:
            _reset(state_folder(lab, phone.number), phone)
    for phone in phones:
        RuleBook(state_folder(lab, phone.number)).add(phone.rules)
    if options.inject:
        _inject(parser, lab, phones, options)
    return 0


def _inject(
    parser: argparse.ArgumentParser, lab: Path, phones: Sequence[Phone], options: argparse.Namespace
) -> None:
    try:
        chosen, name = addressed(options.inject, phones)
        for phone in chosen:
            MISHAPS[one_of("mishap", name, MISHAPS)](Victim(lab, phone), options.seconds)
    except (ValueError, LabError, OSError) as error:
        parser.error(f"--inject {options.inject}: {error}")


def _reset(folder: Path, phone: Phone) -> None:
    RuleBook(folder).reset()
    deadline = time.monotonic() + _REVIVAL_SECONDS
    for device in phone.devices if phone.state == "device" else ():
        while not (folder / f"{device}.socket").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
