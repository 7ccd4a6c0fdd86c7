"""The arrays that users and back ends exchange."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from snn_rpn_model.spec.clustering import FULL_SCORE, NO_ID, ONE
from snn_rpn_model.spec.config import Config


@dataclass(frozen=True)
class BoxField:
    """The C and the hardware hold a whole number, its code. Arrays and files hold what `values` makes of it."""

    name: str
    bits: int  # of the code in a soft-core's words, up to 32; a larger code wraps
    meaning: str
    signed: bool = False
    scale: int = 1
    is_rate: bool = False  # the code counts per frame, and the value per second
    mot_column: int | None = None  # from 0, if MOTChallenge has a place for it
    mot_offset: int = 0  # MOTChallenge counts pixels from 1

    @property
    def dtype(self) -> str:
        return "<i4" if self.scale == 1 else "<f8"

    @property
    def code_meaning(self) -> str:
        return self.meaning if self.scale == 1 else f"{self.meaning}, times {self.scale}"

    def ratio(self, frame_us: int) -> tuple[int, int]:
        """The value of the code 1, as a numerator and a denominator."""
        return (10**6, self.scale * frame_us) if self.is_rate else (1, self.scale)

    def decimals(self, frame_us: int) -> int:
        """Enough to tell any two codes apart."""
        numerator, denominator = self.ratio(frame_us)
        return max(math.ceil(math.log10(denominator / numerator)), 0)

    def values(self, codes: NDArray, frame_us: int) -> NDArray:
        if self.scale == 1:
            return codes
        numerator, denominator = self.ratio(frame_us)
        return (codes * float(numerator) / denominator).round(self.decimals(frame_us))

    def codes(self, values: NDArray, frame_us: int) -> NDArray[np.int64]:
        numerator, denominator = self.ratio(frame_us)
        return np.rint(values * (denominator / numerator)).astype(np.int64)


# All that the clustering says of a box. New fields go last, so that the others keep their places in words and files.
BOX_FIELDS = (
    BoxField("x", 16, "Leftmost pixel", mot_column=2, mot_offset=1),
    BoxField("y", 16, "Top pixel", mot_column=3, mot_offset=1),
    BoxField("w", 12, "Width in pixels", mot_column=4),
    BoxField("h", 12, "Height in pixels", mot_column=5),
    BoxField("score", 8, "Confidence from 0 to 1", scale=FULL_SCORE, mot_column=6),
    BoxField("id", 32, f"Of its track, from 1, or {NO_ID} if it has none", signed=True, mot_column=1),
    # MOTChallenge's column 7 stays at -1: TrackEval reads a class there, and refuses any above 1.
    BoxField("vx", 24, "Pixels to the right in a frame", signed=True, scale=ONE, is_rate=True, mot_column=8),
    BoxField("vy", 24, "Pixels downwards in a frame", signed=True, scale=ONE, is_rate=True, mot_column=9),
)

EVENT = np.dtype([("t", "<i8"), ("x", "<u2"), ("y", "<u2"), ("p", "u1")])  # t in µs; the network ignores p
BOX = np.dtype([("frame", "<i8"), ("t_us", "<i8"), *((field.name, field.dtype) for field in BOX_FIELDS)])
BOX_CODES = np.dtype([(field.name, "<i4") for field in BOX_FIELDS])  # as the C's `snn_box`
# Frames from 1 and pixels from 0, as in BOX. `ignore` marks a region in which boxes are neither right nor wrong.
LABEL = np.dtype([("frame", "<i8"), *((name, "<f8") for name in "xywh"), ("track", "<i8"), ("ignore", "?")])
OUTSIDE = np.iinfo(EVENT["x"]).max  # a coordinate beyond every sensor

Events = NDArray[np.void]
Boxes = NDArray[np.void]
Labels = NDArray[np.void]
Proposals = NDArray[np.void]


def boxes_from_codes(codes: NDArray[np.void], frames: ArrayLike, frame_us: int, origin_us: int) -> Boxes:
    """`frames` is one number for them all, or one for each."""
    boxes = np.empty(len(codes), BOX)
    boxes["frame"] = frames
    boxes["t_us"] = origin_us + (boxes["frame"] - 1) * frame_us
    for field in BOX_FIELDS:
        boxes[field.name] = field.values(codes[field.name], frame_us)
    return boxes


def time_marker(t_us: int) -> Events:
    """One event that no pixel gets, so that it only tells the time."""
    return np.array([(t_us, OUTSIDE, OUTSIDE, 0)], EVENT)


def proposal_dtype(config: Config) -> np.dtype:
    """A neuron that fired in a frame (counted from 1), with its cell's spikes by column bin, then by row bin.

    Arrays of these hold whole frames, in the order of frame, row and column.
    """
    return np.dtype([("frame", "<i8"), ("row", "<u2"), ("column", "<u2"), ("counts", "<u2", (2 * config.bins,))])
