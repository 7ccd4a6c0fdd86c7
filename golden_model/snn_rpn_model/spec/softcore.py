"""What a core with its own processor adds: the clustering's registers, and frames that hold boxes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.spec.clustering import CLUSTERING_SETTINGS, REJECTIONS, Setting
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import BOX_CODES, BOX_FIELDS, Boxes, BoxField, boxes_from_codes
from snn_rpn_model.spec.registers import REGISTERS, Register, Role, register_table, with_role
from snn_rpn_model.spec.words import OUTPUT_BITS, unwrap

# A driver checks it first, so it changes whenever a box's words do.
SOFTCORE_IDENTITY = int.from_bytes(b"SRP2", "big")


def core_registers(sends_boxes: bool) -> dict[str, Register]:
    """`REGISTERS`, with the identity of that kind of build."""
    identity = replace(REGISTERS["identity"], value=lambda _: SOFTCORE_IDENTITY)
    return REGISTERS | {"identity": identity} if sends_boxes else REGISTERS


def on_softcore(config: Config) -> Config:
    """The configuration whose boxes a soft-core gives, if it was built with `config`."""
    return replace(config, max_objects=min(config.max_objects, config.softcore_objects))


def _register(setting: Setting) -> Register:
    return Register(
        setting.name, setting.address, Role.SETTING, setting.code_meaning, lambda _: setting.bits, setting.code
    )


# fmt: off
SOFTCORE_REGISTERS = register_table(
    Register("sends_boxes", 0x40, Role.CONSTANT, "1 if frames hold boxes, 0 if they hold proposals", value=lambda _: 1),
    Register("slowest_frame_clocks", 0x41, Role.STATUS, "The longest that the processor has worked on one frame"),
    Register("softcore_objects", 0x42, Role.CONSTANT, "Pieces that the processor keeps in a frame",
             value=lambda c: on_softcore(c).max_objects),
    *map(_register, CLUSTERING_SETTINGS),
    *(Register(row.counter, row.address, Role.COUNTER, row.meaning) for row in REJECTIONS),
)
# fmt: on


def softcore_writes(config: Config) -> list[tuple[int, int]]:
    """The (address, value) pairs that set up the clustering, beside those of `register_writes`."""
    return [(register.address, register.value(config)) for register in with_role(SOFTCORE_REGISTERS, Role.SETTING)]


class BoxSlot(NamedTuple):
    """Where a field's code lies in a box's words."""

    field: BoxField
    word: int
    shift: int

    @property
    def mask(self) -> int:
        return 2**self.field.bits - 1

    @property
    def sign_bit(self) -> int:
        """`(bits ^ sign_bit) - sign_bit` is the code."""
        return 2 ** (self.field.bits - 1) if self.field.signed else 0


def _box_slots() -> Iterator[BoxSlot]:
    """From bit 0 up. A field that does not fit in what is left of a word starts the next."""
    word = shift = 0
    for field in BOX_FIELDS:
        if shift + field.bits > OUTPUT_BITS:
            word, shift = word + 1, 0
        yield BoxSlot(field, word, shift)
        shift += field.bits


BOX_SLOTS = tuple(_box_slots())
BOX_WORDS = BOX_SLOTS[-1].word + 1


def encode_boxes(config: Config, boxes: Boxes) -> NDArray[np.uint32]:
    """A row of words for each, as a soft-core sends them."""
    records = np.zeros((len(boxes), BOX_WORDS), np.int64)
    for slot in BOX_SLOTS:
        codes = slot.field.codes(boxes[slot.field.name], config.frame_us)
        records[:, slot.word] |= (codes & slot.mask) << slot.shift
    return records.astype(np.uint32)


class BoxDecoder:
    """Turns a soft-core's frames into boxes. A frame is its boxes, then its number, which wraps."""

    def __init__(self, config: Config, origin_us: int) -> None:
        self._frame_us, self._origin_us = config.frame_us, origin_us
        self.frame = 0  # the last one seen

    def decode(self, frame_words: NDArray[np.uint32]) -> Boxes:
        self.frame = unwrap(int(frame_words[-1]), self.frame)
        records = np.array(frame_words[:-1], np.int64).reshape(-1, BOX_WORDS)
        codes = np.empty(len(records), BOX_CODES)
        for slot in BOX_SLOTS:
            bits = records[:, slot.word] >> slot.shift & slot.mask
            codes[slot.field.name] = (bits ^ slot.sign_bit) - slot.sign_bit
        return boxes_from_codes(codes, self.frame, self._frame_us, self._origin_us)
