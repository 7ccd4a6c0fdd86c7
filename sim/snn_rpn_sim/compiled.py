"""The core's RTL, compiled to a library, with the golden model's interface."""

import ctypes
from ctypes import POINTER, c_bool, c_uint32, c_uint64, c_void_p
from importlib.resources import files
from pathlib import Path

import numpy as np
from amaranth.back import rtlil
from numpy.typing import NDArray

from snn_rpn_boards.tools import cached, progress
from snn_rpn_hdl.core import QUIET_CLOCKS, Core
from snn_rpn_hdl.registers import COUNTERS
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import EVENT, Events, Proposals, proposal_dtype
from snn_rpn_model.spec.registers import REGISTERS, register_writes
from snn_rpn_model.spec.words import FLUSH_WORD, InputEncoder, Kind, OutputDecoder, record_words
from snn_rpn_sim import cxxrtl

HARNESS = Path(__file__).with_name("harness.cc")
WORDS_PER_CALL = 1 << 20  # Python sees Ctrl-C only between calls


def _library(config: Config) -> ctypes.CDLL:
    def make(folder: Path) -> None:
        with progress("Compiling the RTL, once for these build parameters"):
            cxxrtl.write_model(rtlil.convert(Core(config), emit_src=False), folder, debug_level=0)
            cxxrtl.specialise_for_one_clock(folder)
            cxxrtl.compile_cxx("-O2", "-shared", "-fPIC", "-I.", HARNESS, "-o", "core.so", folder=folder)

    # Hashing the sources spares elaborating the design to find that it has not changed.
    packages = [Path(str(files(name))) for name in ("snn_rpn_hdl", "snn_rpn_model.spec")]
    sources = [HARNESS, Path(cxxrtl.__file__), *sorted(path for folder in packages for path in folder.glob("*.py"))]
    inputs = [repr(config.build_parameters), *(path.read_text(encoding="utf-8") for path in sources)]
    library = ctypes.CDLL(str(cached("core", inputs, make) / "core.so"))
    for function, result, arguments in (
        (library.start, c_void_p, []),
        (library.stop, None, [c_void_p]),
        (library.cycles, c_uint64, [c_void_p]),
        (library.transact, c_uint32, [c_void_p, c_uint32, c_bool, c_uint32]),
        (library.run, c_uint64, [c_void_p, c_void_p, c_uint64, POINTER(c_uint64), c_void_p, c_uint32]),
    ):
        function.restype, function.argtypes = result, arguments
    return library


class CompiledCore:
    """Set up through its registers, as a board is. Input is offered and output taken on every clock."""

    def __init__(self, config: Config, origin_us: int) -> None:
        self._library = _library(config)
        self._simulation = self._library.start()
        for address, value in register_writes(config, origin_us):
            self._library.transact(self._simulation, address, True, value)
        self._encoder, self._decoder = InputEncoder(origin_us), OutputDecoder(config)
        self._frame = np.empty(config.x.neurons * config.y.neurons * record_words(config) + 1, np.uint32)
        self._nothing = np.empty(0, proposal_dtype(config))
        self.stats = {"events": 0, "dropped": 0, "cycles": 0}  # cycles count from the end of the clear after reset

    def feed(self, events: Events) -> Proposals:
        return self._run(self._encoder.encode(events))

    def advance(self, t_us: int) -> Proposals:
        return self._run(self._encoder.encode(np.array([(t_us, 0, 0, 0)], EVENT), Kind.TIME))

    def flush(self) -> Proposals:
        return self._run(np.array([FLUSH_WORD], np.uint64))

    def close(self) -> None:
        self._library.stop(self._simulation)
        self._simulation = None

    def _run(self, words: NDArray[np.uint64]) -> Proposals:
        if self._simulation is None:
            raise ValueError("the simulation is closed")
        frames, taken = [self._nothing], c_uint64(0)
        for stop in range(WORDS_PER_CALL, len(words) + WORDS_PER_CALL, WORDS_PER_CALL):
            arguments = (words.ctypes.data, min(stop, len(words)), taken, self._frame.ctypes.data, QUIET_CLOCKS)
            while length := self._library.run(self._simulation, *arguments):
                frames.append(self._decoder.decode(self._frame[:length]))
        for name in COUNTERS:
            count = self._library.transact(self._simulation, REGISTERS[name].address, False, 0)
            self.stats[name] += (count - self.stats[name]) % 2**32
        self.stats["cycles"] = self._library.cycles(self._simulation)
        return np.concatenate(frames)
