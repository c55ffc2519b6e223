"""Which chip a device has."""

import re
from dataclasses import dataclass
from enum import StrEnum

from harness.doctor.inventory import Inventory


class Vendor(StrEnum):
    QUALCOMM = "Qualcomm"
    MEDIATEK = "MediaTek"
    GOOGLE = "Google"
    SAMSUNG = "Samsung"
    NXP = "NXP"
    ROCKCHIP = "Rockchip"
    AMLOGIC = "Amlogic"


# As `ro.soc.manufacturer` and device trees spell them.
_SPELLINGS = {vendor.lower(): vendor for vendor in Vendor} | {
    "qti": Vendor.QUALCOMM,
    "qcom": Vendor.QUALCOMM,
    "fsl": Vendor.NXP,
}
# Before Android 12 there is only `ro.board.platform`, which for Qualcomm is a code name.
_CODE_NAMES = {"msmnile": "SM8150", "kona": "SM8250", "lito": "SM7250", "lahaina": "SM8350", "taro": "SM8450"}
_MODELS = {
    r"(SM|SDM|QC[MS])\d+": Vendor.QUALCOMM,
    r"MT\d+": Vendor.MEDIATEK,
    r"EXYNOS|UNIVERSAL|S5E": Vendor.SAMSUNG,
    r"RK\d+": Vendor.ROCKCHIP,
}
# Each generation of the Hexagon has libraries of its own. From LiteRT's list of Qualcomm's chips.
_HEXAGONS = {
    66: "SM6125 SM6150 SM6225 SM6350 SM6375 SM7125 SM7225 SM7250 SM8150 SM8250 QRB5165",
    68: "SM7315 SM7325 SM7350 SM8350 QCM6490 QCS6490 SA8295",
    69: "SM7425 SM7450 SM7475 SM8450 SM8475",
    73: "SM6450 SM7435 SM7550 SM7675 SM8550 SM8635 QCM6690 QCS6690 QCM8550 QCS9075 QCS9100 SA8255",
    75: "SM8650 QCS8275 QCS8300 QCS8625",
    79: "SM8750",
    81: "SM8845 SM8850",
}


@dataclass(frozen=True)
class Chip:
    vendor: str = ""
    model: str = ""
    hexagon: int = 0  # the generation of Qualcomm's NPU, where it is known

    def __str__(self) -> str:
        name = " ".join(filter(None, (self.vendor, self.model))) or "unknown"
        return f"{name}, with a Hexagon v{self.hexagon}" if self.hexagon else name


def chip_of(inventory: Inventory) -> Chip:
    maker, model = _named(inventory)
    vendor = _SPELLINGS.get(maker.lower()) or next(
        (vendor for pattern, vendor in _MODELS.items() if re.match(pattern, model.upper())), maker
    )
    return Chip(vendor, model, _hexagon(model, inventory) if vendor == Vendor.QUALCOMM else 0)


def _named(inventory: Inventory) -> tuple[str, str]:
    facts = {key: value for key, value in inventory.facts.items() if value != "unknown"}
    if inventory.is_android:
        platform = facts.get("ro.board.platform", "")
        model = facts.get("ro.soc.model") or _CODE_NAMES.get(platform, platform.upper())
        return facts.get("ro.soc.manufacturer", ""), model
    # A device tree names the board first and the chip last.
    if len(compatible := facts.get("compatible", "").split()) > 1:
        maker, _, model = compatible[-1].rpartition(",")
        return maker, model.upper()
    return "", facts.get("soc_machine") or facts.get("soc_id") or facts.get("cpu", "")


def _hexagon(model: str, inventory: Inventory) -> int:
    for generation, models in _HEXAGONS.items():
        if model.upper().startswith(tuple(models.split())):
            return generation
    # A newer chip's image may tell, if it has the libraries of just one generation.
    names = " ".join(file.name for file in inventory.files)
    found = set(re.findall(r"libQnnHtpV(\d+)", names))
    return int(found.pop()) if len(found) == 1 else 0
