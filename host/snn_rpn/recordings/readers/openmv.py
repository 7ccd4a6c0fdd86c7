"""The rows that an OpenMV camera gives for a GenX320: type, seconds, ms, µs, x and y."""

import numpy as np

from snn_rpn.events import from_columns
from snn_rpn.recordings.readers.columns import Block
from snn_rpn_model.spec.formats import Events

COLUMNS = 6
SIZE = (320, 320)
LAST_PIXEL_TYPE, LAST_TYPE = 1, 5  # OFF and ON, then triggers


def fits(block: Block) -> bool:
    kind, _, ms, us, x, y = block
    is_sound = (kind <= LAST_TYPE) & (ms < 1000) & (us < 1000) & (x < SIZE[0]) & (y < SIZE[1])
    return bool(is_sound.sum() >= 0.99 * len(kind))


def events_of(block: Block) -> Events:
    is_pixel = block[0] <= LAST_PIXEL_TYPE
    p, seconds, ms, us, x, y = (column[is_pixel] for column in block)
    return from_columns({"t": (seconds.astype(np.int64) * 1000 + ms) * 1000 + us, "x": x, "y": y, "p": p}, "us")
