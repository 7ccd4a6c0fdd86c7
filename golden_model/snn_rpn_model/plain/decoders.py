"""What the IP makes of the words of each input format."""

from typing import NamedTuple

from snn_rpn_model.spec.axi import (
    EVT2_PIXEL_FIELDS,
    EVT3_ADDRESS_BITS,
    EVT3_FIELDS,
    EVT3_LAST_BASE,
    EVT3_VECTOR_PIXELS,
    Evt2Type,
    Evt3Type,
    InputPort,
)
from snn_rpn_model.spec.words import INPUT_FIELDS, Kind


class Word(NamedTuple):
    t: int
    x: int = 0
    y: int = 0
    kind: int = Kind.EVENT
    mask: int = 1  # bit n is an event at x + n

    @property
    def columns(self) -> list[int]:
        return [self.x + n for n in range(self.mask.bit_length()) if self.mask >> n & 1]


class Decoder:
    """Stamps stay as the format has them, so they wrap. Words that hold neither a time nor an event give nothing."""

    def __init__(self, port: InputPort) -> None:
        self._port = port
        self._high: int | None = None
        self._y: int | None = None
        self._base: int | None = None
        self._low = 0
        self.untimed = 0

    def feed(self, data: int) -> list[Word]:
        if self._port.format == "events":
            return [Word(**_fields(INPUT_FIELDS, data))]
        if self._port.format == "evt2":
            return self._evt2(data, mask=1)
        if self._port.format == "evt3":
            return self._evt3(**_fields(EVT3_FIELDS, data))
        upper, lower = divmod(data, 2**32)
        return self._evt2(lower, mask=upper) if self._port.swap_halves else self._evt2(upper, mask=lower)

    def _evt2(self, data: int, mask: int) -> list[Word]:
        word = _fields(EVT2_PIXEL_FIELDS, data)
        if word["type"] == Evt2Type.TIME_HIGH:
            return self._time(data % 2**self._port.words.stamp.high_bits)
        if word["type"] not in (Evt2Type.OFF, Evt2Type.ON):
            return []
        self._low = word["time_low"]
        return self._events(word["x"], word["y"], mask)

    def _evt3(self, type: int, value: int) -> list[Word]:
        address = value % 2**EVT3_ADDRESS_BITS
        match type:
            case Evt3Type.TIME_HIGH:
                self._low *= value == self._high
                return self._time(value)
            case Evt3Type.TIME_LOW:
                self._low = value
            case Evt3Type.ADDR_Y:
                self._y = address
            case Evt3Type.ADDR_X:
                return self._events(address, self._y, mask=1)
            case Evt3Type.VECT_BASE_X:
                self._base = address
            case Evt3Type.VECT_12 | Evt3Type.VECT_8:
                pixels = EVT3_VECTOR_PIXELS[Evt3Type(type)]
                words = self._events(self._base, self._y, value % 2**pixels)
                if self._base is not None and None not in (self._high, self._y) and self._base <= EVT3_LAST_BASE:
                    self._base += pixels
                return words
        return []

    def _time(self, high: int) -> list[Word]:
        self._high = high
        return [Word(high << self._port.words.stamp.low_bits, kind=Kind.TIME)]

    def _events(self, x: int | None, y: int | None, mask: int) -> list[Word]:
        if self._high is None or x is None or y is None:
            self.untimed += mask.bit_count()
            return []
        return [Word(self._high << self._port.words.stamp.low_bits | self._low, x, y, mask=mask)] if mask else []


def _fields(widths: dict[str, int], data: int) -> dict[str, int]:
    fields = {}
    for name, bits in widths.items():
        data, fields[name] = divmod(data, 2**bits)
    return fields
