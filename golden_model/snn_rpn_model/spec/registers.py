"""The core's register map: 32-bit words, by word address."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from snn_rpn_model.spec import background
from snn_rpn_model.spec.alarms import ALARM_BITS
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.tables import COEFFICIENT_BITS, decay_table, pixel_leak_table

ADDRESS_BITS = 11
IDENTITY = int.from_bytes(b"SRP1", "big")
PIXEL_LEAK_TABLE = 0x200  # write-only; one word per tick of age
DECAY_TABLE = 0x400  # write-only; leak, charge and fade from bit 0 up
ALLOWANCE_TABLE = 0x100  # write-only; one word per grade of background: threshold and least count from bit 0 up


class Role(Enum):
    CONSTANT = auto()  # reads as its `value`
    SETTING = auto()  # holds what was written, for the blocks that have an input of its name
    COUNTER = auto()  # reads a block's output of its name, which wraps; the host adds it up in its `stats`
    STATUS = auto()  # reads a block's output of its name
    COMMAND = auto()  # reads as a status does; a write is only a signal to act


@dataclass(frozen=True)
class Register:
    name: str
    address: int
    role: Role
    meaning: str
    bits: Callable[[Config], int] = lambda _: 32
    value: Callable[[Config], int] = lambda _: 0  # after reset

    @property
    def access(self) -> str:
        return "rw" if self.role in (Role.SETTING, Role.COMMAND) else "r"


def register_table(*rows: Register) -> dict[str, Register]:
    """The rows by name."""
    table: dict[str, Register] = {}
    for row in rows:
        if row.address >= ALLOWANCE_TABLE:
            raise ValueError(f"the register {row.name} lies among the tables")
        for other in table.values():
            if row.name == other.name or row.address == other.address:
                raise ValueError(f"the registers {other.name} and {row.name} share a name or an address")
        table[row.name] = row
    return table


def with_role(table: dict[str, Register], role: Role) -> list[Register]:
    return [register for register in table.values() if register.role == role]


def build_hash(config: Config) -> int:
    """A background counts only if it is built, as a view does."""
    parameters = [pair for pair in sorted(config.build_parameters.items()) if pair != ("adapts", False)]
    return zlib.crc32(repr(parameters).encode())


def _state_bits(config: Config) -> int:
    return config.state_bits


# fmt: off
REGISTERS = register_table(
    Register("identity", 0, Role.CONSTANT, "The text SRP1, or SRP2 with a soft-core", value=lambda _: IDENTITY),
    Register("build_hash", 1, Role.CONSTANT, "CRC-32 of the build parameters", value=build_hash),
    Register("sensor", 2, Role.CONSTANT, "The network's height in bits 31:16, width in 15:0",
             value=lambda c: c.height << 16 | c.width),
    Register("events", 3, Role.COUNTER, "Events taken in, dropped ones included"),
    Register("dropped", 4, Role.COUNTER, "Events outside the sensor"),
    Register("saturated_frames", 5, Role.COUNTER, "Frames in which the background left no room for objects",
             lambda _: ALARM_BITS),
    Register("restless_frames", 6, Role.COUNTER, "Frames in which neurons fired all over, as when the camera moves",
             lambda _: ALARM_BITS),
    Register("background", 7, Role.STATUS, "The median level of the neurons", lambda _: background.LEVEL_BITS),
    Register("origin_us", 8, Role.SETTING, "Timestamp at which frame 1 starts"),
    Register("frame_us", 9, Role.SETTING, "Frame period", lambda _: 24, lambda c: c.frame_us),
    Register("dead_ticks", 10, Role.SETTING, "Longest dead time of a pixel",
             lambda c: c.stamp_bits, lambda c: c.dead_ticks),
    Register("pixel_threshold", 11, Role.SETTING, "Potential that fires a pixel",
             lambda c: max(c.pixel_bits, 1), lambda c: c.pixel_threshold_code),
    Register("weight", 12, Role.SETTING, "Current per refractory spike", _state_bits, lambda c: c.weight_code),
    Register("threshold", 13, Role.SETTING, "Least potential that fires a neuron",
             _state_bits, lambda c: c.threshold_code),
    Register("lateral_weight", 14, Role.SETTING, "Current per firing neighbour",
             _state_bits, lambda c: c.lateral_weight_code),
    Register("learning_visits", 15, Role.SETTING, "Steady visits after which a neuron's own level is background",
             lambda c: background.STREAK_BITS if c.adapts else 0, lambda c: background.learning_visits(c) * c.adapts),
    Register("saturation_level", 16, Role.SETTING, "Background at which a neuron counts as saturated",
             lambda c: background.LEVEL_BITS * c.adapts, lambda c: background.saturation_level(c) * c.adapts),
)
# fmt: on
SETTINGS = with_role(REGISTERS, Role.SETTING)
COUNTERS = with_role(REGISTERS, Role.COUNTER)


def decay_words(config: Config) -> list[int]:
    return [sum(code << n * COEFFICIENT_BITS for n, code in enumerate(entry)) for entry in decay_table(config)]


def allowance_words(config: Config) -> list[int]:
    return [
        threshold >> background.THRESHOLD_SHIFT | least_count << background.STORED_THRESHOLD_BITS
        for threshold, least_count in background.allowance_table(config)
    ]


def register_values(config: Config, origin_us: int = 0) -> dict[str, int]:
    return {register.name: register.value(config) for register in SETTINGS} | {"origin_us": origin_us % 2**32}


def register_writes(config: Config, origin_us: int = 0) -> list[tuple[int, int]]:
    """The (address, value) pairs that set up any core with the same build parameters. Write them before any event."""
    settings = [(REGISTERS[name].address, value) for name, value in register_values(config, origin_us).items()]
    tables = {PIXEL_LEAK_TABLE: pixel_leak_table, DECAY_TABLE: decay_words, ALLOWANCE_TABLE: allowance_words}
    return [*settings, *(write for base, words in tables.items() for write in enumerate(words(config), base))]
