"""A VexRiscv pipeline whose two caches are replaced by the memories themselves, so that it never misses."""

from typing import NamedTuple

from amaranth import Array, Cat, ClockSignal, Const, Instance, Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.memories import UNINITIALISED
from snn_rpn_hdl.stages import delay, delay_flag
from snn_rpn_model.spec.clustering import CLUSTERING_SETTINGS, REJECTIONS

# `snn_rpn_boards.netlist` makes this module. Its ports include those of the caches, under these prefixes.
CPU_MODULE = "snn_rpn_cpu"
CODE_CACHE, DATA_CACHE = "IBusCachedPlugin_cache", "dataCache_1"
CPU_INPUTS = (
    "clk",
    "reset",
    *(f"{CODE_CACHE}__io_cpu_{name}" for name in ("fetch_data", "decode_data")),
    *(f"{DATA_CACHE}__io_cpu_{name}" for name in ("writeBack_data", "redo")),
)
CPU_OUTPUTS = (
    *(f"{CODE_CACHE}__io_cpu_{name}" for name in ("prefetch_pc", "fetch_isStuck", "decode_isStuck")),
    *(f"{DATA_CACHE}__io_cpu_execute_{name}" for name in ("address", "args_wr", "args_size")),
    f"{DATA_CACHE}__io_cpu_memory_address",
    *(f"{DATA_CACHE}__io_cpu_writeBack_{name}" for name in ("address", "isValid", "storeData")),
)

PREFETCH_WORDS = 8  # fetched past the last jump and thrown away, but an X among them would reach the program counter
PORT_BASE = 1 << 31
# The second quarter of the ports holds the settings, and the third the counters.
PORT_ADDRESS_BITS = 2 + (max(len(CLUSTERING_SETTINGS), len(REJECTIONS)) - 1).bit_length()
# As the processor sees it. It tries an access again and again, until `ready` is high in the same clock as `valid`.
PORTS = wiring.Signature(
    {
        "valid": Out(1),
        "ready": In(1),
        "write": Out(1),
        "address": Out(PORT_ADDRESS_BITS),  # of a word
        "write_data": Out(32),
        "read_data": In(32),
    }
)


class Firmware(NamedTuple):
    code: list[int]  # words, from address 0
    data_words: int  # the stack included; the program assumes nothing of their contents


class Processor(wiring.Component):
    """RV32IM in five stages. It fetches only from `firmware.code`, and loads only from its data memory and `ports`."""

    def __init__(self, firmware: Firmware) -> None:
        self._firmware = firmware
        super().__init__(
            {
                "ports": Out(PORTS),  # its loads and stores from `PORT_BASE` up
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        # A ResetInserter does not reach into an instance, but it does reach this register.
        starting = Signal(init=1)
        m.d.sync += starting.eq(0)
        pins = {"i_clk": ClockSignal(), "i_reset": starting}
        for cache, signals in ((CODE_CACHE, self._code_memory(m)), (DATA_CACHE, self._data_memory(m, ~starting))):
            for name, signal in signals.items():
                pin = f"{cache}__io_cpu_{name}"
                pins[f"{'i' if pin in CPU_INPUTS else 'o'}_{pin}"] = signal
        m.submodules.cpu = Instance(CPU_MODULE, **pins)
        return m

    def _code_memory(self, m: Module) -> dict[str, Value]:
        code = self._firmware.code
        m.submodules.code = memory = Memory(shape=32, depth=len(code) + PREFETCH_WORDS, init=code)
        reader = memory.read_port()
        address, fetch_stuck, decode_stuck, decoded = Signal(32), Signal(), Signal(), Signal(32, reset_less=True)
        m.d.comb += [reader.addr.eq(address[2:]), reader.en.eq(~fetch_stuck)]
        with m.If(~decode_stuck):
            m.d.sync += decoded.eq(reader.data)
        return {
            "prefetch_pc": address,
            "fetch_isStuck": fetch_stuck,
            "fetch_data": reader.data,
            "decode_isStuck": decode_stuck,
            "decode_data": decoded,
        }

    def _data_memory(self, m: Module, running: Value) -> dict[str, Value]:
        """Reads in the execute stage, and writes two stages later. A load that a store overtakes so is done again."""
        m.submodules[UNINITIALISED] = memory = Memory(shape=32, depth=self._firmware.data_words, init=[])
        writer, reader, ports = memory.write_port(granularity=8), memory.read_port(), self.ports
        execute_address, memory_address, address, store_data = (Signal(32) for _ in range(4))
        execute_writes, execute_size, valid, redo = Signal(), Signal(2), Signal(), Signal()
        word = slice(2, 2 + len(reader.addr))

        # Only a division waits in the memory stage, and nothing waits after it, so an access moves on every clock.
        execute_lanes = (
            Array(Const(lanes, 4) for lanes in (0b1, 0b11, 0b1111, 0))[execute_size] << execute_address[:2]
        )[:4]
        memory_lanes = delay(m, execute_lanes)
        lanes, writes = delay(m, memory_lanes), delay(m, execute_writes, 2)
        is_port = address[PORT_BASE.bit_length() - 1]

        stores = [(writer.addr, writer.en), (delay(m, writer.addr), delay_flag(m, writer.en))]
        overtaken = Cat((at == memory_address[word]) & (written & memory_lanes).any() for at, written in stores).any()
        stale = delay(m, overtaken)
        loaded = Signal(32)
        m.d.comb += [
            reader.addr.eq(execute_address[word]),
            writer.addr.eq(address[word]),
            writer.data.eq(store_data),
            writer.en.eq(Mux(running & valid & writes & ~is_port, lanes, 0)),
            ports.valid.eq(running & valid & is_port),
            ports.write.eq(writes),
            ports.address.eq(address[2:]),
            ports.write_data.eq(store_data),
            loaded.eq(Mux(is_port, ports.read_data, delay(m, reader.data))),
            redo.eq(valid & Mux(is_port, ~ports.ready, stale & ~writes)),
        ]
        return {
            "execute_address": execute_address,
            "execute_args_wr": execute_writes,
            "execute_args_size": execute_size,
            "memory_address": memory_address,
            "writeBack_address": address,
            "writeBack_isValid": valid,
            "writeBack_storeData": store_data,
            "writeBack_data": loaded,
            "redo": redo,
        }
