"""The core's RTL, compiled to a library, with the golden model's interface."""

import os
from collections.abc import Iterator
from ctypes import POINTER, c_bool, c_char_p, c_int64, c_uint32, c_uint64, c_void_p
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snn_rpn_boards.netlist import to_rtlil
from snn_rpn_boards.tools import cached, progress
from snn_rpn_hdl.core import QUIET_CLOCKS, VECTOR_QUIET_CLOCKS, Core
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Events, Proposals, proposal_dtype, time_marker
from snn_rpn_model.spec.registers import COUNTERS, REGISTERS, register_writes
from snn_rpn_model.spec.softcore import SOFTCORE_REGISTERS
from snn_rpn_model.spec.words import FLUSH_WORD, InputEncoder, Kind, OutputDecoder, record_words, unwrap
from snn_rpn_sim import cxxrtl

HARNESS = Path(__file__).with_name("harness.cc")
WORDS_PER_CALL = 1 << 20  # Python sees Ctrl-C only between calls
OFFERS, ACCEPTS = 1, 2  # the bits of a pace
_FAULTS = {-1: "the core is stuck", -2: "the output changed while it was stalled", -3: "a frame has too many words"}
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "start": (c_void_p,),
    "stop": (None, c_void_p),
    "cycles": (c_uint64, c_void_p),
    "set_pace": (None, c_void_p, c_void_p, c_uint64),
    "reset": (c_int64, c_void_p, c_uint64),
    "transact": (c_uint32, c_void_p, c_uint32, c_bool, c_uint32),
    "run": (c_int64, c_void_p, c_void_p, c_uint64, POINTER(c_uint64), c_void_p, c_void_p, c_int64, c_uint32, c_uint64),
}


class CoreFault(Exception):
    """The core broke a rule of its streams."""


def compile_core(core: Any, folder: Path, waves: bool = False) -> None:
    cxxrtl.compile_library(to_rtlil(core), HARNESS, folder, waves)


class Harness:
    """The pins of the core that `compile_core` left in `folder`."""

    def __init__(self, folder: Path, config: Config, extra_patience: int = 0) -> None:
        self._library = cxxrtl.load_library(folder, _PROTOTYPES)
        self._simulation = self._library.start()
        neurons = config.x.neurons * config.y.neurons
        self._frame = np.empty(neurons * record_words(config) + 1, np.uint32)
        self._arrivals, self._record_words = np.empty(len(self._frame), np.uint64), record_words(config)
        # Far more clocks than the longest honest wait: a gap with a scan, and a sweep of every row, on each tick.
        tick_clocks = 100 + 2 * neurons + config.height * (config.width // 16 + 2)
        self._patience = 8 * (config.width * config.height + config.horizon_ticks * tick_clocks) + 100_000
        self._patience += extra_patience

    @property
    def cycles(self) -> int:
        """Those spent in `frames`."""
        return self._library.cycles(self._simulation)

    def restart(self, config: Config, origin_us: int) -> None:
        """Resets the core, waits for it to clear, and sets it up through its registers, as a board is."""
        self._checked(self._library.reset(self._simulation, self._patience))
        for address, value in register_writes(config, origin_us):
            self.write(address, value)

    def write(self, address: int, value: int) -> None:
        self._library.transact(self._simulation, address, True, value)

    def read(self, register: str) -> int:
        return self._library.transact(self._simulation, (REGISTERS | SOFTCORE_REGISTERS)[register].address, False, 0)

    def set_pace(self, pace: NDArray[np.uint8]) -> None:
        """Whether each clock OFFERS a word and ACCEPTS one. The pattern repeats, and its length is a power of two."""
        self._library.set_pace(self._simulation, pace.ctypes.data, len(pace))

    def record(self, waves: Path, first_cycle: int, last_cycle: int) -> None:
        """Needs a core compiled with `waves`."""
        path = c_char_p(os.fsencode(waves))
        self._library.record(c_void_p(self._simulation), path, c_uint64(first_cycle), c_uint64(last_cycle))

    def frames(
        self, words: NDArray[np.uint64], drain: bool = True, masks: NDArray[np.uint32] | None = None
    ) -> Iterator[NDArray[np.uint32]]:
        """Each frame's words, valid until the next. Without `drain`, it breaks off as the last word goes in.

        A core with several lanes needs `masks`, one for each word.
        """
        if self._simulation is None:
            raise ValueError("the simulation is closed")
        quiet_clocks = QUIET_CLOCKS
        if masks is not None:
            words, quiet_clocks = np.column_stack([words.view(np.uint32).reshape(-1, 2), masks]), VECTOR_QUIET_CLOCKS
        taken, output = (
            c_uint64(0),
            (
                self._frame.ctypes.data,
                self._arrivals.ctypes.data,
                len(self._frame),
                quiet_clocks * drain,
                self._patience,
            ),
        )
        for stop in range(WORDS_PER_CALL, len(words) + WORDS_PER_CALL, WORDS_PER_CALL):
            arguments = (self._simulation, words.ctypes.data, min(stop, len(words)), taken, *output)
            while length := self._checked(self._library.run(*arguments)):
                yield self._frame[:length]

    def record_clocks(self, length: int) -> NDArray[np.uint64]:
        """For the last frame, of so many words: the clock on which each record began, and then its number."""
        return self._arrivals[: length : self._record_words]

    def close(self) -> None:
        self._library.stop(self._simulation)
        self._simulation = None

    def _checked(self, result: int) -> int:
        if result < 0:
            raise CoreFault(_FAULTS[result])
        return result


def _cached_build(config: Config, fabric: Fabric = FAST) -> Path:
    def make(folder: Path) -> None:
        with progress("Compiling the RTL, once for these build parameters"):
            compile_core(Core(config, fabric), folder)

    # Hashing the sources spares elaborating the design to find that it has not changed.
    packages = [Path(str(files(name))) for name in ("snn_rpn_hdl", "snn_rpn_model.spec")]
    sources = [path.read_text(encoding="utf-8") for folder in packages for path in sorted(folder.rglob("*.py"))]
    return cached("core", [repr(config.build_parameters), repr(fabric), *sources, *cxxrtl.recipe(HARNESS)], make)


class CompiledCore:
    """Input is offered and output taken on every clock."""

    def __init__(self, config: Config, origin_us: int, fabric: Fabric = FAST) -> None:
        self._harness = Harness(_cached_build(config, fabric), config)
        self._harness.restart(config, origin_us)
        self._encoder, self._decoder = InputEncoder(origin_us), OutputDecoder(config)
        self._nothing = np.empty(0, proposal_dtype(config))
        self._counter_bits = {counter.name: counter.bits(config) for counter in COUNTERS}
        # Cycles count from the end of the clear after reset.
        self.stats = dict.fromkeys([*self._counter_bits, "cycles"], 0)

    def feed(self, events: Events) -> Proposals:
        return self._run(self._encoder.encode(events))

    def advance(self, t_us: int) -> Proposals:
        return self._run(self._encoder.encode(time_marker(t_us), Kind.TIME))

    def flush(self) -> Proposals:
        return self._run(np.array([FLUSH_WORD], np.uint64))

    def close(self) -> None:
        self._harness.close()

    def _run(self, words: NDArray[np.uint64]) -> Proposals:
        proposals = np.concatenate([self._nothing, *map(self._decoder.decode, self._harness.frames(words))])
        for name, bits in self._counter_bits.items():
            self.stats[name] = unwrap(self._harness.read(name), self.stats[name], bits)
        self.stats["cycles"] = self._harness.cycles
        return proposals
