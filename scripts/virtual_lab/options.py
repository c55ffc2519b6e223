"""The lab's command line, and the phones and boards that it describes."""

import argparse
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import ClassVar

from .common import Parser
from .rules import CPU_DEVICE, Rule, one_of, parse_rule, whole_number

DEVICE_TYPES = {"other": 1, "cpu": 2, "gpu": 3, "accelerator": 4}
ADDER = "lab-adder"
_MOST = 64  # of each kind

RULE_HELP = """\
A RULE is ACTION[,KEY=VALUE]..., such as crash,op=CONV_2D,count=1.
  actions   refuse, error[,code=NAME], crash, die, hang[,seconds=S], slow[,seconds=S],
            crash-client, noise, unwritten, fault,name=FAULT
  limits    op=OPERATION, phase=support|compile|execute, device=NAME, skip=N, count=N
A value that starts with N: is for phone N alone, counting from 1, and one with boardN: for that board.
docs/lab.md has the rest."""


@dataclass
class Machine:
    """A phone or a board."""

    noun: ClassVar[str]
    daemon: ClassVar[str]  # the way in
    port_before_first: ClassVar[int]

    number: int
    serial: str
    model: str = ""
    api: int = 33
    devices: dict[str, str] = field(default_factory=lambda: _devices("lab-npu"))
    state: str = "device"
    rules: list[Rule] = field(default_factory=list)
    adder: float | None = None  # its seconds for each execution

    @property
    def name(self) -> str:
        """Of its folder, and in options."""
        return str(self.number)

    @property
    def port(self) -> int:
        return self.port_before_first + self.number

    @property
    def address(self) -> str:
        """What adb or ssh calls it."""
        return f"127.0.0.1:{self.port}"

    @property
    def boots(self) -> bool:
        return self.state == "device"

    def save(self, folder: Path) -> None:
        (folder / "machine.json").write_text(json.dumps({**asdict(self), "noun": self.noun, "rules": []}))

    @staticmethod
    def load(folder: Path) -> "Machine":
        """It comes without its rules, which are in its `RuleBook` by now."""
        fields = json.loads((folder / "machine.json").read_text())
        return (Board if fields.pop("noun") == Board.noun else Phone)(**fields)


@dataclass
class Phone(Machine):
    noun, daemon, port_before_first = "phone", "adbd", 5600

    model: str = "Pixel Lab"


@dataclass
class Board(Machine):
    noun, daemon, port_before_first = "board", "sshd", 2200

    model: str = "Lab Board"

    @property
    def name(self) -> str:
        return f"board{self.number}"

    @property
    def address(self) -> str:
        return self.name

    @property
    def boots(self) -> bool:
        return self.state != "offline"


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


# Each sets the field of Machine that has its name.
_SETTINGS: dict[str, tuple[Callable[[str], object], str, str]] = {
    "model": (_text, "TEXT", "the model (default: Pixel Lab, or Lab Board)"),
    "serial": (_text, "TEXT", "the serial number (default: LAB0001..., or BOARD0001...)"),
    "api": (_api, "LEVEL", "27 to 33 (default: 33)"),
    "devices": (_devices, "LIST", "NAME[=accelerator|gpu|cpu|other],... or none (default: lab-npu)"),
    "state": (_state, "STATE", "device (default), unauthorized or offline"),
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


def parse(arguments: Sequence[str]) -> tuple[list[Machine], list[str]]:
    """The phones and boards, and the command. Exits with a message if they are wrong."""
    parser = parser_with_rules(
        "lab", "Runs a command against virtual phones and boards.", "scripts/lab [options] -- COMMAND..."
    )
    parser.add_argument("--phones", type=int, default=1, metavar="N", help="how many phones (default: 1)")
    parser.add_argument(
        "--boards", type=int, default=0, metavar="N", help="how many Linux boards (default: 0)"
    )
    for name, (_, value, summary) in _SETTINGS.items():
        parser.add_argument(f"--{name}", action="append", default=[], metavar=f"[N:]{value}", help=summary)
    divide = arguments.index("--") if "--" in arguments else len(arguments)
    options, unknown = parser.parse_known_args(arguments[:divide])
    if not (command := list(arguments[divide + 1 :])):
        parser.error("give a command after --, as in: scripts/lab -- harness run --device pixel")
    if unknown:
        parser.error(f"unknown option {unknown[0]}")
    for kind in ("phones", "boards"):
        if not 0 <= getattr(options, kind) <= _MOST:
            parser.error(f"--{kind} must be from 0 to {_MOST}")
    machines: list[Machine] = [Phone(number, f"LAB{number:04}") for number in range(1, options.phones + 1)]
    machines += (Board(number, f"BOARD{number:04}") for number in range(1, options.boards + 1))
    for name, (read, _, _) in _SETTINGS.items():
        for text in getattr(options, name):
            try:
                chosen, value = addressed(text, machines)
                setting = read(value)
            except ValueError as error:
                parser.error(f"--{name} {text}: {error}")
            for machine in chosen:
                setattr(machine, name, setting)
    add_rules(parser, options.driver, machines)
    return machines, command


def add_rules(parser: Parser, texts: Sequence[str], machines: Sequence[Machine]) -> None:
    for text in texts:
        try:
            chosen, value = addressed(text, machines)
            rule = parse_rule(value)
            if rule.device is not None:
                one_of("device", rule.device, {name: None for machine in chosen for name in machine.devices})
        except ValueError as error:
            parser.error(f"--driver {text}: {error}")
        for machine in chosen:
            machine.rules.append(rule)


def addressed(text: str, machines: Sequence[Machine]) -> tuple[Sequence[Machine], str]:
    """The machines that a value is for, and the value without its `N:` or `boardN:`."""
    if not (prefix := re.match(r"(board)?(\d+):", text)):
        return machines, text
    noun, number = prefix[1] or Phone.noun, int(prefix[2])
    alike = [machine for machine in machines if machine.noun == noun]
    if not 1 <= number <= len(alike):
        raise ValueError(f"there is no {noun} {number}; the lab has {len(alike)}, counted from 1")
    return [alike[number - 1]], text[prefix.end() :]
