"""What the time guard's model and its hardware share."""

from dataclasses import dataclass

from snn_rpn_model.spec.registers import Register, Role, register_table
from snn_rpn_model.spec.words import INPUT_FIELDS

LATE_BITS = 20  # a packet is less than 2**20 µs late, so a longer way back across a wrap is a jump ahead
LEAST_NEAR = 2  # steps of the high part: a witness that follows a lost one is still near
PROBATION_SHIFT = 2  # a clock that went back has restarted once it has run on for a quarter of the near limit
ROOM_WORDS = 512  # of events that can wait for the next time-high word
PATIENCE_CLOCKS = 4096  # without input, after which the guard acts on what it has


@dataclass(frozen=True)
class Stamp:
    """How a format tells the time, in µs. With no low bits, every word has a whole stamp of its own."""

    high_bits: int  # those of a time word
    low_bits: int  # those that each event adds
    wrap_bits: int  # a smaller stamp lies ahead if it is less than 2**wrap_bits µs away, across the counter's wrap

    @property
    def bits(self) -> int:
        return self.high_bits + self.low_bits

    @property
    def room_words(self) -> int:
        """Whole stamps are judged by the very next word, or the first of them by the next two."""
        return ROOM_WORDS if self.low_bits else 2


PLAIN_STAMP = Stamp(high_bits=INPUT_FIELDS["t"], low_bits=0, wrap_bits=INPUT_FIELDS["t"] - 1)

TIME_REGISTERS = register_table(
    Register("time_rejected", 0x36, Role.COUNTER, "Jumps in time that the following stamps did not bear out"),
    Register("time_restarts", 0x37, Role.COUNTER, "Restarts of the camera's clock, across which time went on"),
    Register("time_gaps", 0x38, Role.COUNTER, "Jumps ahead of a frame or more that were believed"),
)
