"""The registers of the hardware's view: its counters, and a rectangle for each mask."""

from snn_rpn_model.spec.config import MAX_MASK_REGISTERS, Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.registers import Register, Role, register_table
from snn_rpn_model.spec.view import MAX_SENSOR_SIDE, Region

EDGE_BITS = MAX_SENSOR_SIDE.bit_length()
END_SHIFT = 16  # a span has its first pixel from bit 0, and the pixel after its last from this bit
MASKS_ADDRESS = 0x90  # of the first mask's columns; its rows follow, and then the next mask

MASK_COUNT = Register("mask_count", 0x80, Role.CONSTANT, "Masks that there is room for", value=lambda c: mask_count(c))
EXCLUDED = Register("excluded", 0x81, Role.COUNTER, "Events under a mask or outside the region")
# A board's core counts the host's events too, so its view has a counter of its own for these.
OUTSIDE = Register("outside", 0x82, Role.COUNTER, "Events on the sensor's bus that lay outside the sensor")


def mask_count(config: Config) -> int:
    if len(config.masks) > MAX_MASK_REGISTERS:
        raise UserError(
            f"the hardware holds up to {MAX_MASK_REGISTERS} masks, not {len(config.masks)}; join some into larger ones"
        )
    return max(config.mask_registers, len(config.masks))


def has_view(config: Config) -> bool:
    """Whether the hardware needs the block at all."""
    return config.view.moves or mask_count(config) > 0


def mask_names(number: int) -> tuple[str, str]:
    return f"mask{number}_columns", f"mask{number}_rows"


def mask_registers(count: int) -> list[Register]:
    """Those beyond a configuration's masks are 0, which covers nothing."""
    return [_span_register(number, axis) for number in range(count) for axis in (0, 1)]


def mask_writes(config: Config, count: int) -> list[tuple[int, int]]:
    """The (address, value) pairs that leave hardware of `count` masks with the configuration's, and no others."""
    return [(register.address, register.value(config)) for register in mask_registers(count)]


def masks_in(readings: list[int]) -> list[Region]:
    """From the values of `mask_registers`."""
    spans = [divmod(reading, 2**END_SHIFT) for reading in readings]
    pairs = zip(spans[::2], spans[1::2], strict=True)
    return [(x, y, right - x, bottom - y) for (right, x), (bottom, y) in pairs if right > x and bottom > y]


def view_registers(config: Config, *counters: Register) -> dict[str, Register]:
    if not has_view(config):
        return {}
    return register_table(*counters, MASK_COUNT, EXCLUDED, *mask_registers(mask_count(config)))


def _span_register(number: int, axis: int) -> Register:
    def span(config: Config) -> int:
        if number >= len(config.masks):
            return 0
        first, length = config.masks[number][axis::2]
        return (first + length) << END_SHIFT | first

    line = ("column", "row")[axis]
    meaning = f"A mask's first {line} in bits {EDGE_BITS - 1}:0, and the one after its last from bit {END_SHIFT}"
    address = MASKS_ADDRESS + 2 * number + axis
    return Register(mask_names(number)[axis], address, Role.SETTING, meaning, lambda _: END_SHIFT + EDGE_BITS, span)


VIEW_REGISTERS = register_table(MASK_COUNT, EXCLUDED, OUTSIDE, *mask_registers(MAX_MASK_REGISTERS))  # of any build
