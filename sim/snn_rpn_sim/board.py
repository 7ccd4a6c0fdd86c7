"""A board's RTL, compiled, between a host's UART and a sensor. Time passes only when it is told to."""

import ctypes
from ctypes import POINTER, c_bool, c_char_p, c_double, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snn_rpn_boards.netlist import to_rtlil
from snn_rpn_boards.tools import cached, progress
from snn_rpn_hdl.system import System
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Events
from snn_rpn_model.spec.packets import BAUD
from snn_rpn_sim import cxxrtl

HARNESS = Path(__file__).with_name("board.cc")
SENSOR_DELAY_NS = (5, 30)  # from an edge of the acknowledge to the sensor's answer: anything between these
ROW_SETTLING_NS = 50  # for which a row's wires hold noise
REQUEST_WIRE, ACKNOWLEDGE_WIRE = 30, 31  # beside the data wires, which count from 0
_SENSOR_WORD = np.dtype([("due_ns", "i8"), ("wires", "u4"), ("is_column", "u4")])


class Status(ctypes.Structure):
    _fields_ = (
        ("now_ns", c_double),
        ("sensor_lag_ns", c_double),  # the longest that a word has waited for the bus
        ("sensor_last_ns", c_double),  # when the last word was acknowledged, on the sensor's clock
        ("sensor_events", c_uint64),  # acknowledged so far
        ("unsent_bytes", c_uint64),
        ("listening", c_uint64),
    )


class Part(ctypes.Structure):
    """A register or a memory of the design."""

    _fields_ = (
        ("path", c_char_p),
        ("address", c_void_p),
        ("width", c_uint64),
        ("depth", c_uint64),
        ("is_memory", c_uint64),
    )

    @property
    def chunks(self) -> NDArray[np.uint32]:
        """Its contents, live: a row for each word, from its lowest 32 bits up."""
        return np.ctypeslib.as_array(ctypes.cast(self.address, POINTER(c_uint32)), (self.depth, -(-self.width // 32)))


_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "start": (c_void_p, c_double, c_double),
    "stop": (None, c_void_p),
    "load_sensor": (None, c_void_p, c_void_p, c_uint64, c_double, c_double, c_double),
    "find_parts": (c_uint64, c_void_p, POINTER(POINTER(Part))),
    "stick_bit": (None, c_void_p, c_void_p, c_uint32, c_uint32, c_uint32, c_uint32),
    "stick_wire": (None, c_void_p, c_uint32, c_uint32),
    "run": (c_uint64, c_void_p, c_char_p, c_uint64, c_uint64, c_bool, c_char_p, POINTER(Status)),
}


def _library(design: str) -> ctypes.CDLL:
    def make(folder: Path) -> None:
        with progress("Compiling the virtual board, once for these build parameters"):
            cxxrtl.compile_library(design, HARNESS, folder, state=True)

    return cxxrtl.load_library(cached("board", [design, *cxxrtl.recipe(HARNESS)], make), _PROTOTYPES)


class BoardModel:
    """`System`, compiled. The options are that class's."""

    def __init__(self, config: Config, *, clock_hz: float, **options: Any) -> None:
        system = System(config, clock_hz=clock_hz, **options)
        self.config, self.clock_hz, self.port = config, clock_hz, system.port
        self.library = _library(to_rtlil(system))


class SimulatedBoard:
    """One board of that model, just powered up."""

    def __init__(self, model: BoardModel, host_baud: float = BAUD) -> None:
        self.model, self.status = model, Status()
        self._board = model.library.start(1e9 / model.clock_hz, model.clock_hz / host_baud)

    def __del__(self) -> None:
        self.model.library.stop(self._board)

    def load_sensor(self, events: Events, due_ns: Any = None) -> None:
        """The sensor plays these from its time 0 whenever the board starts to listen. `due_ns` refines their `t`."""
        columns, rows = self.model.port.to_bus(events["x"].astype(int), events["y"].astype(int))
        self.load_bus(columns, rows, events["p"] > 0, events["t"] * 1000 if due_ns is None else due_ns)

    def load_bus(self, columns: NDArray, rows: NDArray, polarities: NDArray, due_ns: NDArray) -> None:
        """As `load_sensor`, with the addresses that the wires carry."""
        select = 1 << self.model.port.wires - 1
        words = np.zeros((len(rows), 2), _SENSOR_WORD)
        words["due_ns"] = due_ns[:, None]
        words["wires"] = np.stack([rows % select, select | (columns << 1 | polarities) % select], axis=1)
        words["is_column"][:, 1] = 1
        new_row = np.diff(rows, prepend=-1) != 0
        words = words[new_row[:, None] | (words["is_column"] == 1)]
        self.model.library.load_sensor(self._board, words.ctypes.data, len(words), *SENSOR_DELAY_NS, ROW_SETTLING_NS)

    @property
    def parts(self) -> dict[str, Part]:
        """By path, such as `link.inbox.ram.uninitialised`. They last as long as the board."""
        first = POINTER(Part)()
        count = self.model.library.find_parts(self._board, first)
        return {part.path.decode().replace(" ", "."): part for part in first[:count]}

    def stick_bit(self, part: Part, bit: int, level: int, words: range | None = None) -> None:
        """From now on, in those words or else in all of them."""
        chunks, words = part.chunks, words or range(part.depth)
        first = chunks[words.start, bit // 32 :].ctypes.data
        self.model.library.stick_bit(self._board, first, len(words), chunks.shape[1], bit % 32, level)

    def stick_wire(self, wire: int, level: int) -> None:
        """Between the sensor and the board."""
        self.model.library.stick_wire(self._board, wire, level)

    def run(self, clocks: int, sent: bytes = b"", reset: bool = False) -> bytes:
        """Queues bytes for the board, and returns those that it sends in that time."""
        output = ctypes.create_string_buffer(clocks // 10 + 1)
        length = self.model.library.run(self._board, sent, len(sent), clocks, reset, output, self.status)
        return output.raw[:length]
