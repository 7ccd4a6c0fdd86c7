"""What the AXI wrapper adds to the core: its input formats, its build parameters and its registers."""

from dataclasses import dataclass, replace
from enum import IntEnum

from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.registers import ADDRESS_BITS, Register, Role, register_table
from snn_rpn_model.spec.time_guard import PLAIN_STAMP, TIME_REGISTERS, Stamp
from snn_rpn_model.spec.words import VECTOR_PIXELS

BYTE_ADDRESS_BITS = ADDRESS_BITS + 2

# Fields are listed from bit 0 up.
EVT2_PIXEL_FIELDS = {"y": 11, "x": 11, "time_low": 6, "type": 4}  # EVT 2.1 has these above a mask of 32 pixels
EVT3_FIELDS = {"value": 12, "type": 4}
EVT3_ADDRESS_BITS = 11  # of a value that is a row or a column; the bit above a column is the polarity
EVT3_LAST_BASE = 2**15 - 1  # past this, outside every sensor, the column of vectors stands still


class Evt2Type(IntEnum):
    OFF = 0
    ON = 1
    TIME_HIGH = 8  # the bits below the type are those of the time above `time_low`


class Evt3Type(IntEnum):
    ADDR_Y = 0  # sets the row
    ADDR_X = 2  # an event in that row
    VECT_BASE_X = 3  # sets the column of the next vector
    VECT_12 = 4  # a mask of 12 pixels, after which the column has moved on by as many
    VECT_8 = 5
    TIME_LOW = 6
    TIME_HIGH = 8  # a new value clears the low bits


EVT3_VECTOR_PIXELS = {Evt3Type.VECT_12: 12, Evt3Type.VECT_8: 8}


@dataclass(frozen=True)
class InputFormat:
    title: str
    bits: int  # of TDATA
    pixels: int  # the most events in a word
    stamp: Stamp


_EVT2_STAMP = Stamp(high_bits=28, low_bits=6, wrap_bits=32)
INPUT_FORMATS = {
    "events": InputFormat("plain events", 64, 1, PLAIN_STAMP),
    "evt2": InputFormat("EVT 2.0", 32, 1, _EVT2_STAMP),
    "evt21": InputFormat("EVT 2.1", 64, VECTOR_PIXELS, _EVT2_STAMP),
    "evt3": InputFormat("EVT 3.0", 16, 12, Stamp(high_bits=12, low_bits=12, wrap_bits=22)),
}
INPUT_BITS = {name: each.bits for name, each in INPUT_FORMATS.items()}
FIFO_DEPTHS = tuple(2**bits for bits in range(6, 15))
FIFO_RESERVE = 8  # one word in this many is kept for time words and flushes


@dataclass(frozen=True)
class InputPort:
    """The wrapper's build parameters."""

    format: str = "events"  # one of INPUT_FORMATS
    swap_halves: bool = False  # the register's value after reset: EVT 2.1's type is in bits 31:28, the legacy order
    fifo_depth: int = 0  # in words, for a source that cannot wait; 0 builds none

    def __post_init__(self) -> None:
        if self.format not in INPUT_FORMATS:
            raise UserError(f"the input format {self.format!r} is not one of {', '.join(INPUT_FORMATS)}")
        if self.swap_halves and self.format != "evt21":
            raise UserError(f"only EVT 2.1 has halves to swap, and the input is {self.words.title}")
        if self.fifo_depth not in (0, *FIFO_DEPTHS):
            depths = f"a power of two from {FIFO_DEPTHS[0]} to {FIFO_DEPTHS[-1]}"
            raise UserError(f"a FIFO's depth must be {depths}, or 0 for none, not {self.fifo_depth}")

    @property
    def words(self) -> InputFormat:
        return INPUT_FORMATS[self.format]

    @property
    def lanes(self) -> int:
        """Of the core behind this port."""
        return VECTOR_PIXELS if self.words.pixels > 1 else 1

    @property
    def sidebands(self) -> dict[str, int]:
        """The widths of the stream's inputs beside TDATA and TVALID."""
        return {"tkeep": self.words.bits // 8, "tuser": 1, "tlast": 1} if self.format == "evt21" else {}

    @property
    def registers(self) -> dict[str, Register]:
        """`AXI_REGISTERS`, with this build's values after reset."""
        swap_halves = replace(AXI_REGISTERS["swap_halves"], value=lambda _: int(self.swap_halves))
        return AXI_REGISTERS | {"swap_halves": swap_halves}


STATUS_BITS = {  # from bit 0 up
    "stopped": "The stop is complete, so settings and tables may be written",
    "ready": "The memories have been cleared since the last reset or stop",
    "started": "The core has begun to keep time, and origin_us is final",
    "refused": "A write was ignored since the last stop: it came at the wrong time, or lacked a byte strobe",
}

# fmt: off
AXI_REGISTERS = register_table(
    Register("run", 0x30, Role.SETTING, "Write 0 to stop and reset the core, and 1 to start it",
             lambda _: 1, lambda _: 1),
    Register("flush", 0x31, Role.COMMAND, "Write 1 to close the open frame; reads 1 until the core has the request",
             lambda _: 1),
    Register("status", 0x32, Role.STATUS, "The status bits", lambda _: len(STATUS_BITS)),
    Register("untimed", 0x33, Role.COUNTER, "Events skipped because no word had yet given their time or place"),
    Register("short_beats", 0x34, Role.COUNTER, "Beats of EVT 2.1 skipped because TKEEP lacked a byte"),
    Register("overflowed", 0x35, Role.COUNTER, "Events dropped because the input FIFO was full"),
    *TIME_REGISTERS.values(),
    Register("swap_halves", 0x39, Role.SETTING, "1 if EVT 2.1 comes in the legacy order, with its type in bits 31:28",
             lambda _: 1),
    Register("irq_enable", 0x3A, Role.SETTING, "1 lets irq_pending raise the irq output", lambda _: 1),
    Register("irq_pending", 0x3B, Role.COMMAND, "Reads 1 once a frame is finished; write 1 to clear it", lambda _: 1),
)
# fmt: on


def status_mask(name: str) -> int:
    return 1 << list(STATUS_BITS).index(name)
