"""The sizes of iniVation's and jAER's chips."""

import re

SIZES = {
    r"(dvs|davis|tmpdiff)_?128": (128, 128),
    r"dvs_?132": (132, 104),
    r"davis_?208": (208, 192),
    r"(dvs|davis)_?240|sbret": (240, 180),
    r"dvxplorer_?lite": (320, 240),
    r"davis?_?346": (346, 260),
    r"(dvs|davis\D*)_?640|dvxplorer": (640, 480),
}


def chip_size(name: str) -> tuple[int, int] | None:
    return next((size for pattern, size in SIZES.items() if re.search(pattern, name.lower())), None)
