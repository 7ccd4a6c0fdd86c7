"""The times of frames, from the boxes' own or from a frame period."""

from dataclasses import dataclass

from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Boxes

LEAST_FRAME_US = 1000  # 40.000, with a thousands mark, reads as 40


@dataclass(frozen=True)
class Clock:
    frame_us: int
    origin_us: int  # the start of frame 1
    is_in_boxes: bool
    is_known: bool = True  # if not, the default period stands in, to tell how long an object has been unseen

    def times_us(self, boxes: Boxes) -> NDArray:
        return boxes["t_us"] if self.is_in_boxes else (boxes["frame"] - 1) * self.frame_us

    def frames(self, duration_us: int) -> int:
        return max(round(duration_us / self.frame_us), 1)


def clock_of(boxes: Boxes, frame_us: int | None) -> Clock:
    """`boxes` are in the order of their frames."""
    (first_frame, first_us), (last_frame, last_us) = boxes[["frame", "t_us"]][[0, -1]].tolist()
    if first_us == last_us:
        period_us = frame_us or Config().frame_us
        origin_us = first_us and first_us - (first_frame - 1) * period_us
        is_one_frame = first_frame == last_frame
        return Clock(period_us, origin_us * is_one_frame, is_one_frame and first_us != 0, frame_us is not None)
    own_us = round((last_us - first_us) / max(last_frame - first_frame, 1))
    if own_us <= 0 or first_frame == last_frame:
        raise UserError("the boxes' times do not rise with their frames; are they from more than one run?")
    if own_us < LEAST_FRAME_US:
        raise UserError(f"t_us steps by only {own_us} a frame; it must be in µs, and saved without thousands marks")
    if frame_us not in (None, own_us):
        raise UserError(f"--frame-ms does not fit the boxes, whose frames are {own_us / 1000:g} ms apart")
    return Clock(own_us, first_us - (first_frame - 1) * own_us, is_in_boxes=True)
