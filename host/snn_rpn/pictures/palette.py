"""Pictures hold indices into one palette, which suits PNG, GIF and a video encoder alike.

An *ink* is the index of a pure colour. The indices just below it fade to the backdrop, for trails and lettering.
"""

import numpy as np

SHADES = 8
_BACKDROP = (16, 18, 24)
_NAMED = [(240, 240, 240), (150, 156, 168), (60, 130, 255), (255, 240, 200), (0, 220, 150), (255, 50, 50)]
# Neighbours differ most, since objects in view together have close ids. None is the green of labels.
_OBJECTS = [
    (255, 170, 0),
    (0, 220, 255),
    (255, 90, 200),
    (170, 240, 40),
    (255, 95, 80),
    (175, 140, 255),
    (255, 240, 60),
    (255, 175, 175),
    (130, 185, 255),
    (225, 90, 255),
]
_HEAT_STOPS = [_BACKDROP, (60, 30, 120), (170, 50, 120), (245, 125, 40), (255, 245, 160)]
HEAT_STEPS = 32

_inks = np.array(_NAMED + _OBJECTS)
_shades = np.linspace(_BACKDROP, _inks, SHADES, axis=1).reshape(-1, 3)
_places = np.linspace(0, len(_HEAT_STOPS) - 1, HEAT_STEPS)
_heat = np.transpose([np.interp(_places, range(len(_HEAT_STOPS)), channel) for channel in np.transpose(_HEAT_STOPS)])
PALETTE = np.vstack([_shades, _heat, [(40, 44, 54)]]).round().astype(np.uint8)

BACKDROP, HEAT, MARGIN = 0, len(_shades), len(PALETTE) - 1
WHITE, GREY, BLUE, CREAM, GREEN, RED, *OBJECT_INKS = range(SHADES - 1, len(_shades), SHADES)
OFF, ON = BLUE - 1, CREAM - 2  # dimmed, so that what is drawn over them stands out


def ink_of(number: int) -> int:
    return OBJECT_INKS[(number - 1) % len(OBJECT_INKS)]
