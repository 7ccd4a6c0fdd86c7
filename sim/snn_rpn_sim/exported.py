"""An export's own Verilog, compiled by Verilator and driven through its pins, for many millions of clocks."""

import ctypes
import shutil
import subprocess
from ctypes import POINTER, c_int64, c_uint32, c_uint64, c_void_p
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from snn_rpn_boards.tools import ToolError, cached, progress
from snn_rpn_model.spec.axi import AXI_REGISTERS, status_mask
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.registers import REGISTERS
from snn_rpn_model.spec.softcore import SOFTCORE_REGISTERS
from snn_rpn_model.spec.view_registers import VIEW_REGISTERS
from snn_rpn_model.spec.words import OUTPUT_BITS
from snn_rpn_sim import cxxrtl
from snn_rpn_sim.compiled import CoreFault

HARNESS = Path(__file__).with_name("exported.cc")
CLOCKS_PER_CALL = 1 << 18  # Python sees Ctrl-C only between calls
SOFTCORE_FRAME_CLOCKS = 4_000_000
_REGISTERS = REGISTERS | AXI_REGISTERS | SOFTCORE_REGISTERS | VIEW_REGISTERS


class _Counts(ctypes.Structure):
    _fields_ = [(name, c_uint64) for name in ("clocks", "stalls", "longest_stall")]


_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "start": (c_void_p, c_uint64),
    "stop": (None, c_void_p),
    "counts": (POINTER(_Counts), c_void_p),
    "idle": (None, c_void_p, c_uint64),
    "write_register": (c_int64, c_void_p, c_uint32, c_uint32),
    "read_register": (c_int64, c_void_p, c_uint32),
    "offer": (c_int64, c_void_p, c_void_p, c_uint64, c_uint64),
    "output_length": (c_uint64, c_void_p),
    "take_output": (None, c_void_p, c_void_p),
}


class ExportedIp:
    """`verilog` is an export's `rtl/NAME.v`. It starts ready, with `counts` at 0, and its output is never held up.

    `counts` has the `clocks` so far, the `stalls` among them in which a beat waited, and the `longest_stall`. They
    may be set to 0 again. An `optimisation` of 0 compiles soonest, for a short run.
    """

    def __init__(self, verilog: Path, config: Config, optimisation: int = 2) -> None:
        self._library = cxxrtl.load_library(_compiled(verilog, optimisation), _PROTOTYPES)
        neurons = config.x.neurons * config.y.neurons
        # Far more clocks than the longest honest wait, which is a gap with a scan on each tick.
        patience = 4 * (config.width * config.height + config.horizon_ticks * (2 * neurons + 1000))
        self._simulation = self._library.start(patience + SOFTCORE_FRAME_CLOCKS)
        self.counts = self._library.counts(self._simulation).contents
        self._quiet_clocks = SOFTCORE_FRAME_CLOCKS if self.read("sends_boxes") else 10_000 + 4 * neurons
        self._wait_until("status", status_mask("ready"), status_mask("ready"), patience)
        self._patience = patience + SOFTCORE_FRAME_CLOCKS
        self.counts.clocks = 0

    def read(self, register: str) -> int:
        return _checked(self._library.read_register(self._simulation, 4 * _REGISTERS[register].address))

    def write(self, register: str, value: int) -> None:
        _checked(self._library.write_register(self._simulation, 4 * _REGISTERS[register].address, value))

    def feed(self, beats: NDArray[np.unsignedinteger], until: int = 2**63) -> int:
        """Offers a beat on every clock, and no new one once `counts.clocks` is `until`. Gives the number taken."""
        beats, taken = np.ascontiguousarray(beats, np.uint64), 0
        while taken < len(beats) and self.counts.clocks < until:
            pause = min(until, self.counts.clocks + CLOCKS_PER_CALL)
            taken += _checked(
                self._library.offer(self._simulation, beats[taken:].ctypes.data, len(beats) - taken, pause)
            )
        return taken

    def idle(self, clocks: int) -> None:
        self._library.idle(self._simulation, clocks)

    def flush(self) -> None:
        """Closes the open frame, and waits until the output has long been quiet."""
        self.write("flush", 1)
        self._wait_until("flush", 1, 0, self._patience)
        length = None
        while length != (length := self._library.output_length(self._simulation)):
            self.idle(self._quiet_clocks)

    def output(self) -> NDArray[np.uint64]:
        """The words sent since the last call, each with its TLAST above it, as the export's example.c reads them."""
        words = np.empty(self._library.output_length(self._simulation), np.uint64)
        self._library.take_output(self._simulation, words.ctypes.data)
        return words

    def packets(self) -> list[NDArray[np.uint32]]:
        """The same words, frame by frame. Call it after `flush`, when the last packet is whole."""
        words = self.output()
        return np.split(words.astype(np.uint32), np.flatnonzero(words >> OUTPUT_BITS) + 1)[:-1]

    def _wait_until(self, register: str, mask: int, value: int, patience: int) -> None:
        deadline = self.counts.clocks + patience
        while self.read(register) & mask != value:
            _checked(deadline - self.counts.clocks)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.counts = _Counts.from_buffer_copy(self.counts)
        self._library.stop(self._simulation)


def _checked(result: int) -> int:
    if result < 0:
        raise CoreFault("the IP is stuck")
    return result


def _compiled(verilog: Path, optimisation: int) -> Path:
    if not shutil.which("verilator"):
        raise UserError("running an export's Verilog needs verilator, which is not installed")
    options = ["--cc", "--exe", "--build", "-j", "0", "--prefix", "Vip", "--top-module", verilog.stem, "-o", "model.so"]
    options += ["-O3", "--x-assign", "fast", "-CFLAGS", "-fPIC -fvisibility=hidden", "-LDFLAGS", "-shared"]
    options += ["-MAKEFLAGS", f"OPT_FAST=-O{optimisation} OPT_GLOBAL=-O0"]

    def make(folder: Path) -> None:
        # Verilator's makefiles cannot take every path that a user's folder may have.
        with TemporaryDirectory() as scratch, progress("Compiling the exported Verilog"):
            sources = [Path(shutil.copy(source, scratch)).name for source in (verilog, HARNESS)]
            result = subprocess.run(["verilator", *options, *sources], cwd=scratch, capture_output=True, text=True)
            if result.returncode:
                raise ToolError("verilator", result.stderr)
            shutil.copy(Path(scratch, "obj_dir/model.so"), folder)

    version = subprocess.check_output(["verilator", "--version"], text=True)
    return cached("exported", [version, *options, *(path.read_text("utf-8") for path in (verilog, HARNESS))], make)
