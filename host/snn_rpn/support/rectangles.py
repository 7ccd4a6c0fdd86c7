"""What tables of boxes and of labels share, so that one file means the same as either."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from snn_rpn.support.tables import role_of
from snn_rpn_model.spec.config import MAX_SENSOR_SIDE
from snn_rpn_model.spec.errors import UserError

FRAME_HEADINGS = {"frame", "frameid", "frameidx", "frameindex", "framenumber", "framenum", "frameno"}
ID_HEADINGS = {"id", "track", "trackid", "tracknum", "objectid", "objid"}
SIDE_ALIASES = {
    "x": {"x", "left", "bbleft"},
    "y": {"y", "top", "bbtop"},
    "w": {"w", "width", "bbwidth"},
    "h": {"h", "height", "bbheight"},
}
CONF_HEADINGS = {"conf", "confidence"}
TELLING_HEADINGS = {"ours": {"tus"}, "MOTChallenge": {"left", "bbleft", *CONF_HEADINGS}}


def first_pixel(header: Sequence[str]) -> int:
    """1 for MOTChallenge rows, which have no header or one in that format's words. 0 for any other table."""
    layouts = {role_of(heading, TELLING_HEADINGS) for heading in header}
    return int(not header or ("MOTChallenge" in layouts and "ours" not in layouts))


def without_thousands_marks(blocks: Iterable[NDArray[np.void]]) -> Iterator[NDArray[np.void]]:
    """The same blocks, and an error after them if 1.011, among whole pixels, seems to stand for 1011."""
    suspect, has_true_fractions = None, False
    for block in blocks:
        for pixels in () if has_true_fractions else (block[name] for name in "xywh"):
            broken = pixels[pixels != np.rint(pixels)]
            may_be_marked = (broken > 1) & (broken <= MAX_SENSOR_SIDE / 1000) & (broken.round(9) == broken.round(3))
            has_true_fractions |= not may_be_marked.all()
            suspect = suspect or next(iter(broken[broken.round(9) != broken.round(2)]), None)
        yield block
    if suspect and not has_true_fractions:
        raise UserError(f"{suspect:.3f} among whole pixels seems to have a thousands mark; save it without them")
