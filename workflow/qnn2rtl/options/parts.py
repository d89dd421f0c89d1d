"""The FPGAs that can be named as a budget."""

from typing import NamedTuple

from qnn2rtl.errors import OptionError


class Part(NamedTuple):
    """Six-input LUTs, DSP48 slices and 36-kbit block RAMs, or what amounts to them."""

    luts: int
    dsps: int
    brams: int


def _ecp5(lut4s: int, multipliers: int, blocks: int) -> Part:
    """Estimates are for a 7-series part, and an ECP5 may need two of its own resources for each of those."""
    return Part(lut4s // 2, multipliers // 2, blocks // 2)


DEFAULT_PART = "xc7z020"

PARTS = {
    "xc7s25": Part(14600, 80, 45),
    "xc7s50": Part(32600, 120, 75),
    "xc7a35t": Part(20800, 90, 50),
    "xc7a100t": Part(63400, 240, 135),
    "xc7a200t": Part(134600, 740, 365),
    "xc7k325t": Part(203800, 840, 445),
    "xc7z010": Part(17600, 80, 60),
    "xc7z020": Part(53200, 220, 140),
    "xc7z045": Part(218600, 900, 545),
    "xck26": Part(117120, 1248, 144),
    "xczu3eg": Part(70560, 360, 216),
    "xczu7ev": Part(230400, 1728, 312),
    "xczu9eg": Part(274080, 2520, 912),
    "xcku5p": Part(216960, 1824, 480),
    "xcvu9p": Part(1182240, 6840, 2160),
    "lfe5u-25f": _ecp5(24288, 28, 56),
    "lfe5u-45f": _ecp5(43848, 72, 108),
    "lfe5u-85f": _ecp5(83640, 156, 208),
}


def find_part(name: str | None) -> Part:
    """Look up a name in any letter case, with or without its package and speed grade."""
    text = (name or DEFAULT_PART).strip().lower().replace("lfe5um5g", "lfe5u").replace("lfe5um", "lfe5u")
    for known, part in PARTS.items():
        if text.startswith(known) and not text[len(known) :][:1].isdigit():
            return part
    raise OptionError(
        f"--part is {name!r}; it must be one of {', '.join(PARTS)}. "
        "For another part, give --max-luts, --max-dsps and --max-brams"
    )
