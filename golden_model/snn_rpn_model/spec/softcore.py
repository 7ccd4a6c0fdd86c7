"""What a core with its own processor adds: the clustering's registers, and frames that hold boxes."""

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.spec.config import MAX_SENSOR_SIDE, MAX_SPIKES, Config
from snn_rpn_model.spec.formats import BOX, Boxes
from snn_rpn_model.spec.registers import Register
from snn_rpn_model.spec.words import OUTPUT_BITS

BOX_FIELDS = {"x": 16, "y": 16, "w": 12, "h": 12, "score": 8}  # two words, from bit 0 up; the score is in percent
BOX_WORDS = sum(BOX_FIELDS.values()) // OUTPUT_BITS
SHARE_ONE = 256


def _share(name: str, address: int, meaning: str, most: float) -> Register:
    bits = round(most * SHARE_ONE).bit_length()
    meaning += f", out of {SHARE_ONE}"
    return Register(name, address, "rw", meaning, lambda _: bits, lambda c: round(getattr(c, name) * SHARE_ONE))


def _count(name: str, address: int, meaning: str, most: int) -> Register:
    return Register(name, address, "rw", meaning, lambda _: most.bit_length(), lambda c: getattr(c, name))


SOFTCORE_REGISTERS = {
    register.name: register
    for register in (
        Register("sends_boxes", 0x40, "r", "1 if frames hold boxes, 0 if they hold proposals", value=lambda _: 1),
        Register("slowest_frame_clocks", 0x41, "r", "The longest that the processor has worked on one frame"),
        _share("trim", 0x50, "Share of a box's spikes cut from its left and from its right", 0.25),
        _share("trim_vertical", 0x51, "Share cut from its top and from its bottom", 0.25),
        _share("valley", 0x52, "Depth of a dip that parts two upright objects", 1),
        _share("stagger", 0x53, "The same for objects that lie corner to corner", 1),
        _count("memory_frames", 0x54, "Frames for which an unseen object is remembered", 64),
        _count("steady_spikes", 0x55, "Spikes at which a frame weighs as much as a box's past", MAX_SPIKES),
        _count("min_spikes", 0x56, "Spikes in a frame that make a box", MAX_SPIKES),
        _share("min_density", 0x57, "Spikes per pixel that a box also needs", 4),
        _count("travel_px", 0x58, "A journey this long makes a box of a fainter object", MAX_SENSOR_SIDE),
        _count("min_area", 0x59, "Least area of a box, in pixels", MAX_SENSOR_SIDE**2),
    )
}
CLUSTERING_SETTINGS = [register for register in SOFTCORE_REGISTERS.values() if register.access == "rw"]


def softcore_writes(config: Config) -> list[tuple[int, int]]:
    """The (address, value) pairs that set up the clustering, beside those of `register_writes`."""
    return [(register.address, register.value(config)) for register in CLUSTERING_SETTINGS]


class BoxDecoder:
    """Turns a soft-core's frames into boxes. A frame is its boxes, then its number, which wraps."""

    def __init__(self, config: Config, origin_us: int) -> None:
        self._frame_us, self._origin_us = config.frame_us, origin_us
        self.frame = 0  # the last one seen

    def decode(self, frame_words: NDArray[np.uint32]) -> Boxes:
        self.frame += (int(frame_words[-1]) - self.frame) % 2**OUTPUT_BITS
        records = np.array(frame_words[:-1], "<u4").view("<u8")
        boxes = np.empty(len(records), BOX)
        boxes["frame"], boxes["t_us"] = self.frame, self._origin_us + (self.frame - 1) * self._frame_us
        for name, bits in BOX_FIELDS.items():
            records, boxes[name] = np.divmod(records, 2**bits)
        boxes["score"] /= 100
        return boxes
