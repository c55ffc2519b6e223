"""The lab's command line, and the phones that it describes."""

import argparse
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from .common import Parser
from .rules import CPU_DEVICE, Rule, one_of, parse_rule, whole_number

DEVICE_TYPES = {"other": 1, "cpu": 2, "gpu": 3, "accelerator": 4}
ADDER = "lab-adder"
_MOST_PHONES = 64
_PORT_BEFORE_FIRST = 5600

RULE_HELP = """\
A RULE is ACTION[,KEY=VALUE]..., such as crash,op=CONV_2D,count=1.
  actions   refuse, error[,code=NAME], crash, die, hang[,seconds=S], slow[,seconds=S],
            crash-client, noise, unwritten, fault,name=FAULT
  limits    op=OPERATION, phase=support|compile|execute, device=NAME, skip=N, count=N
A value that starts with N: is for phone N alone, counting from 1. docs/lab.md has the rest."""


@dataclass
class Phone:
    number: int
    serial: str
    model: str = "Pixel Lab"
    api: int = 33
    devices: dict[str, str] = field(default_factory=lambda: _devices("lab-npu"))
    state: str = "device"
    rules: list[Rule] = field(default_factory=list)
    adder: float | None = None  # its seconds for each execution

    @property
    def port(self) -> int:
        return _PORT_BEFORE_FIRST + self.number

    @property
    def address(self) -> str:
        """What adb calls the phone."""
        return f"127.0.0.1:{self.port}"

    def save(self, folder: Path) -> None:
        (folder / "phone.json").write_text(json.dumps({**asdict(self), "rules": []}))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """The phone without its rules, which are in its `RuleBook` by now."""
        return cls(**json.loads((folder / "phone.json").read_text()))


def _text(text: str) -> str:
    if not text.isprintable() or not 0 < len(text.encode()) < 92:
        raise ValueError("a property is 1 to 91 bytes of printable text")
    return text


def _api(text: str) -> int:
    if not 27 <= whole_number(text) <= 33:
        raise ValueError("the lab has API levels 27 to 33")
    return int(text)


def _devices(text: str) -> dict[str, str]:
    devices = {}
    for entry in [] if text == "none" else text.split(","):
        name, _, kind = entry.partition("=")
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,64}", name):
            raise ValueError("a device's name is 1 to 64 letters, digits, dots, hyphens and underscores")
        if name in devices or name == CPU_DEVICE:
            raise ValueError(f'the phone already has "{name}"')
        if name == ADDER:
            raise ValueError(f'"{name}" comes with --adder')
        devices[name] = one_of("type", kind or "accelerator", DEVICE_TYPES)
    return {**devices, CPU_DEVICE: "cpu"}


def _adder(text: str) -> float:
    if not 0 <= float(text) <= 60:
        raise ValueError("the adder takes 0 to 60 seconds")
    return float(text)


def _state(text: str) -> str:
    return one_of("state", text, ("device", "unauthorized", "offline"))


# Each sets the field of Phone that has its name.
_SETTINGS: dict[str, tuple[Callable[[str], object], str, str]] = {
    "model": (_text, "TEXT", "ro.product.model (default: Pixel Lab)"),
    "serial": (_text, "TEXT", "ro.serialno (default: LAB0001, LAB0002...)"),
    "api": (_api, "LEVEL", "27 to 33 (default: 33)"),
    "devices": (_devices, "LIST", "NAME[=accelerator|gpu|cpu|other],... or none (default: lab-npu)"),
    "state": (_state, "STATE", "what adb shows: device (default), unauthorized or offline"),
    "adder": (_adder, "SECONDS", f"adds {ADDER}, which runs only a plain float32 ADD, in this time"),
}


def parser_with_rules(name: str, description: str, usage: str | None = None) -> Parser:
    parser = Parser(
        name, usage, description, RULE_HELP, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument(
        "--driver", action="append", default=[], metavar="[N:]RULE", help="make a driver misbehave"
    )
    return parser


def parse(arguments: Sequence[str]) -> tuple[list[Phone], list[str]]:
    """The phones and the command. Exits with a message if they are wrong."""
    parser = parser_with_rules(
        "lab", "Runs a command against virtual phones.", "scripts/lab [options] -- COMMAND..."
    )
    parser.add_argument("--phones", type=int, default=1, metavar="N", help="how many phones (default: 1)")
    for name, (_, value, summary) in _SETTINGS.items():
        parser.add_argument(f"--{name}", action="append", default=[], metavar=f"[N:]{value}", help=summary)
    divide = arguments.index("--") if "--" in arguments else len(arguments)
    options, unknown = parser.parse_known_args(arguments[:divide])
    if not (command := list(arguments[divide + 1 :])):
        parser.error("give a command after --, as in: scripts/lab -- harness run --device pixel")
    if unknown:
        parser.error(f"unknown option {unknown[0]}")
    if not 0 <= options.phones <= _MOST_PHONES:
        parser.error(f"--phones must be from 0 to {_MOST_PHONES}")
    phones = [Phone(number, f"LAB{number:04}") for number in range(1, options.phones + 1)]
    for name, (read, _, _) in _SETTINGS.items():
        for text in getattr(options, name):
            try:
                chosen, value = addressed(text, phones)
                setting = read(value)
            except ValueError as error:
                parser.error(f"--{name} {text}: {error}")
            for phone in chosen:
                setattr(phone, name, setting)
    add_rules(parser, options.driver, phones)
    return phones, command


def add_rules(parser: Parser, texts: Sequence[str], phones: Sequence[Phone]) -> None:
    for text in texts:
        try:
            chosen, value = addressed(text, phones)
            rule = parse_rule(value)
            if rule.device is not None:
                one_of("device", rule.device, {name: None for phone in chosen for name in phone.devices})
        except ValueError as error:
            parser.error(f"--driver {text}: {error}")
        for phone in chosen:
            phone.rules.append(rule)


def addressed(text: str, phones: Sequence[Phone]) -> tuple[Sequence[Phone], str]:
    """The phones that a value is for, and the value without its `N:`."""
    number, colon, value = text.partition(":")
    if not (colon and number.isdecimal()):
        return phones, text
    if not 1 <= int(number) <= len(phones):
        raise ValueError(f"there is no phone {number}; the lab has {len(phones)}, counted from 1")
    return [phones[int(number) - 1]], value
