"""What a board says of itself. Asking changes nothing there, and needs only BusyBox."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from harness.devices.transport.ssh.connection import Connection
from harness.devices.transport.ssh.hosts import Host

# Prints KEY=VALUE lines. A key may come several times, best first, or with no value.
_SCRIPT = r"""
show() { key=$1; shift; for file; do [ -r "$file" ] && echo "$key=$(tr '\0\n' '  ' <"$file")"; done; }
tree=/sys/firmware/devicetree/base soc=/sys/devices/soc0 dmi=/sys/class/dmi/id
show model $tree/model $dmi/product_name
show compatible $tree/compatible
show soc $soc/soc_id
show serial $tree/serial-number $soc/serial_number $soc/soc_uid
show boot /proc/sys/kernel/random/boot_id
sed -n 's/^Serial[[:space:]]*: */serial=/p; s/^model name[[:space:]]*: */cpu=/p' /proc/cpuinfo
for port in /sys/class/net/*; do
    [ -e "$port/device" ] && [ "$(cat "$port/addr_assign_type")" = 0 ] || continue
    # A radio may scramble its address, and an adapter on USB may move to another board.
    [ -e "$port/phy80211" ] || [ -e "$port/device/bInterfaceClass" ] || show mac "$port/address"
done
cat /etc/os-release || cat /usr/lib/os-release
echo
echo "kernel=$(uname -sr)"
echo "machine=$(uname -m)"
echo "class=$(dd if=/bin/sh bs=1 skip=4 count=1 | tr '\1\2' 12)"
for loader in /lib/ld-linux* /lib64/ld-linux*; do [ -e "$loader" ] && echo "loader=${loader##*/}"; done
echo "LD_LIBRARY_PATH=$LD_LIBRARY_PATH"
echo "ADSP_LIBRARY_PATH=$ADSP_LIBRARY_PATH"
"""
_INHERITED = ("LD_LIBRARY_PATH", "ADSP_LIBRARY_PATH")
# The ABIs that each kind of kernel can run, each with its glibc's loader.
_ARM64, _ARM32 = ("linux-aarch64", "ld-linux-aarch64.so.1"), ("linux-armv7l", "ld-linux-armhf.so.3")
_ABIS = {
    "aarch64": (_ARM64, _ARM32),
    "armv8l": (_ARM32,),
    "armv7l": (_ARM32,),
    "x86_64": (("linux-x86_64", "ld-linux-x86-64.so.2"),),
}
_SIMULATED_IF = {"npu-harness,lab", "linux,dummy-virt"}  # the lab's boards, and QEMU's
# What a board reports when nobody gave it a serial number.
_PLACEHOLDER = re.compile(r"(0x)?(0+|f+|0?123456789(0|abcdef)?|unknown)", re.IGNORECASE)


@dataclass(frozen=True)
class BoardInfo:
    host: Host
    model: str
    serial_number: str = ""
    mac: str = ""  # of a wired port that is built in
    boot: str = ""  # new at each boot
    abis: tuple[str, ...] = ()
    system: dict[str, str] = field(default_factory=dict)  # soc, os and kernel
    environment: dict[str, str] = field(default_factory=dict)
    simulated: bool = False
    has_twin: bool = False  # whether another board gives the same serial number, or address

    @property
    def name(self) -> str:
        return str(self.host)

    @property
    def identity(self) -> str:
        """From the hardware, or else from this boot. Copies of one image share machine-id and host key."""
        unit = "" if self.has_twin else self.serial_number or self.mac
        return f"{self.model} {unit or self.boot or self.name}"

    @property
    def build(self) -> str:
        return ", ".join(filter(None, (self.system.get("os"), self.system.get("kernel"), *self.abis[:1])))

    def is_same_board(self, other: "BoardInfo") -> bool:
        return (self.model, self.serial_number or self.mac) == (other.model, other.serial_number or other.mac)


def examine(connection: Connection, host: Host) -> BoardInfo:
    return parse(connection.run(_SCRIPT)[1], host)


def parse(listing: str, host: Host) -> BoardInfo:
    values = defaultdict(list)
    for line in listing.splitlines():
        key, _, value = line.partition("=")
        if value := value.strip().strip("\"'"):
            values[key].append(value)
    first = defaultdict(str, {key: found[0] for key, found in values.items()})
    compatible = first["compatible"].split()
    system = {
        "soc": compatible[-1] if compatible[1:] else first["soc"] or first["cpu"],
        "os": " ".join(filter(None, (first[key] for key in ("PRETTY_NAME", "IMAGE_VERSION", "BUILD_ID")))),
        "kernel": first["kernel"],
    }
    return BoardInfo(
        host,
        model=first["model"] or f"{first['machine']} board".strip(),
        serial_number=next((each for each in values["serial"] if not _PLACEHOLDER.fullmatch(each)), ""),
        mac=min(filter(_is_from_its_maker, values["mac"]), default=""),
        boot=first["boot"],
        abis=_abis(first["machine"], first["class"] == "1", values["loader"]),
        system={key: value for key, value in system.items() if value},
        environment={name: first[name] for name in _INHERITED if first[name]},
        simulated=bool(_SIMULATED_IF.intersection(compatible)),
    )


def _is_from_its_maker(mac: str) -> bool:
    """A boot loader that has no address makes up a local one, anew at each boot."""
    return bool(re.fullmatch(r".[048c](:..){5}", mac) and mac.strip("0:"))


def _abis(machine: str, is_32_bit: bool, loaders: list[str]) -> tuple[str, ...]:
    """The userland's own comes first, since the board's libraries are built for that."""
    if machine not in _ABIS:
        return (f"linux-{machine}",)
    known = _ABIS[machine][::-1] if is_32_bit else _ABIS[machine]
    usable = tuple(abi for abi, loader in known if loader in loaders)
    return usable or (f"{known[0][0]} without glibc (it lacks {known[0][1]})",)
