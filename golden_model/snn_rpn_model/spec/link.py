"""What the serial link's packets carry: bytes of commands to the board, and words of frames and replies from it."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Events
from snn_rpn_model.spec.registers import ADDRESS_BITS, Register, Role, register_table
from snn_rpn_model.spec.time_guard import TIME_REGISTERS
from snn_rpn_model.spec.words import MAX_STEP_US

# The top half of the addresses holds only tables that cannot be read. So a read there gives a board's description.
DESCRIPTION_ADDRESS = 2 ** (ADDRESS_BITS - 1)
MAX_DESCRIPTION = DESCRIPTION_ADDRESS - 1  # characters
SENSOR_BUS_FIELDS = {  # from bit 0 up
    "address": 11,  # in the last word
    "is_column": 1,  # the kind of that word
    "row": 11,  # the last that was sent
    "acknowledged": 1,  # the board is waiting for the request to end
}

# The link answers for these itself, beside the core's. Counters wrap.
LINK_REGISTERS = register_table(
    Register("listen", 0x20, Role.SETTING, "1 takes the sensor's events, and runs its clock", lambda _: 1),
    Register("sensor_dropped", 0x21, Role.COUNTER, "Events of the sensor that found their buffer full"),
    Register("link_errors", 0x22, Role.COUNTER, "Damaged packets from the host", lambda _: 16),
    Register("sensor_bus", 0x28, Role.STATUS, "What the sensor sent last", lambda _: sum(SENSOR_BUS_FIELDS.values())),
    *TIME_REGISTERS.values(),
)


class Command(IntEnum):
    """Operands follow, high byte first. Any lower byte starts a pixel: an event there, at the time in VALUE."""

    VALUE = 0xF8  # 4 bytes
    WRITE = 0xF9  # 2 bytes: the register that gets VALUE
    READ = 0xFA  # 2 bytes: the register to reply with, once the core has dealt with all before
    TIME = 0xFB  # time has reached VALUE
    FLUSH = 0xFC


class Tag(IntEnum):
    """A word with one of these as its top byte only says what the next word is. Any other belongs to a frame."""

    PLAIN = 0xFC  # a frame's word that would pass for a tag
    LAST = 0xFD  # a frame's last word
    REPLY = 0xFE  # a register's value


def column_bits(config: Config) -> int:
    return (config.width - 1).bit_length()


def pixel_bytes(config: Config) -> int:
    """A pixel is its row above its column. The row after the last stands for all that lie outside the sensor."""
    outside = config.height << column_bits(config)
    return 2 if outside >> 8 < min(Command) else 3


def _value(value: int) -> bytes:
    return bytes([Command.VALUE]) + (value % 2**32).to_bytes(4, "big")


def write_command(address: int, value: int) -> bytes:
    return _value(value) + bytes([Command.WRITE]) + address.to_bytes(2, "big")


def read_command(address: int) -> bytes:
    return bytes([Command.READ]) + address.to_bytes(2, "big")


class CommandEncoder:
    """Turns events into commands. Only its tick and frame matter to an event, so a stamp is sent when those change."""

    def __init__(self, config: Config, origin_us: int) -> None:
        self._config, self._origin_us = config, origin_us
        self._elapsed_us = 0
        self._frame = 0  # the open one, from 0
        self.frames_closed = 0  # that the board will send for the commands so far

    def events(self, events: Events) -> bytes:
        if not len(events):
            return b""
        config, size = self._config, pixel_bytes(self._config)
        inside = (events["x"] < config.width) & (events["y"] < config.height)
        rows = np.where(inside, events["y"], config.height).astype(np.uint32)
        pixels = (rows << column_bits(config) | events["x"] * inside).astype(">u4")
        data = pixels.view(np.uint8).reshape(-1, 4)[:, -size:].tobytes()
        elapsed_us = np.maximum(np.maximum.accumulate(events["t"]) - self._origin_us, self._elapsed_us)
        changes = np.diff(elapsed_us // config.tick_us) | np.diff(elapsed_us // config.frame_us)
        starts = [0, *(np.flatnonzero(changes) + 1).tolist()]
        runs = zip(elapsed_us[starts].tolist(), starts, [*starts[1:], len(events)], strict=True)
        return b"".join(self._stamp(run_us) + data[start * size : stop * size] for run_us, start, stop in runs)

    def advance(self, t_us: int) -> bytes:
        return self._stamp(max(t_us - self._origin_us, self._elapsed_us)) + bytes([Command.TIME])

    def flush(self) -> bytes:
        self._frame += 1
        self.frames_closed += 1
        return bytes([Command.FLUSH])

    def _stamp(self, elapsed_us: int) -> bytes:
        waypoints_us = range(self._elapsed_us + MAX_STEP_US, elapsed_us, MAX_STEP_US)
        return bytes([Command.TIME]).join(self._step(step_us) for step_us in (*waypoints_us, elapsed_us))

    def _step(self, elapsed_us: int) -> bytes:
        frame = max(elapsed_us // self._config.frame_us, self._frame)
        self.frames_closed += frame > self._frame
        self._elapsed_us, self._frame = elapsed_us, frame
        return _value(self._origin_us + elapsed_us)


class WordSorter:
    """Sorts the board's words into whole `frames` and `replies`, for the caller to take away."""

    def __init__(self) -> None:
        self.frames: list[NDArray[np.uint32]] = []
        self.replies: list[int] = []
        self._frame: list[int] = []
        self._tag: int | None = None

    def feed(self, data: bytes) -> None:
        for word in np.frombuffer(data, "<u4").tolist():
            tag, self._tag = self._tag, None
            if tag is None and word >> 24 >= Tag.PLAIN:
                self._tag = word >> 24
            elif tag == Tag.REPLY:
                self.replies.append(word)
            else:
                self._frame.append(word)
                if tag == Tag.LAST:
                    self.frames.append(np.array(self._frame, np.uint32))
                    self._frame = []
