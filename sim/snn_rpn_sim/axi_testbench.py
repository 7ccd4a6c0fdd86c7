"""Drives the AXI wrapper with cocotbext-axi, in the way that the manual tells an integrator to."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
from amaranth import ClockDomain, Module
from amaranth.build import Platform
from amaranth.lib import wiring
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

from snn_rpn_hdl.axi.wrapper import AxiWrapper
from snn_rpn_model.spec.axi import AXI_REGISTERS, INPUT_FORMATS, InputPort, status_mask
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.registers import REGISTERS, register_writes
from snn_rpn_model.spec.softcore import SOFTCORE_REGISTERS, softcore_writes
from snn_rpn_model.spec.view_registers import VIEW_REGISTERS
from snn_rpn_sim.scenarios import Scenario
from snn_rpn_sim.testbench import QUIET_CLOCKS, Testbench
from snn_rpn_sim.vectors import Vectors, make_vectors

CLOCK_STEPS = 2
_ALL_REGISTERS = REGISTERS | AXI_REGISTERS | SOFTCORE_REGISTERS | VIEW_REGISTERS
ADDRESSES = {name: 4 * register.address for name, register in _ALL_REGISTERS.items()}


class HeldOutputs(wiring.Component):
    """A wrapper whose outputs change half a clock late. They are registers, so a driver sees the same.

    At a rising edge CXXRTL shows cocotb the values after it, and cocotbext-axi needs those before.
    """

    def __init__(self, wrapper: AxiWrapper) -> None:
        self._wrapper = wrapper
        super().__init__(wrapper.signature)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.wrapper = self._wrapper
        m.domains.falling = falling = ClockDomain(clk_edge="neg", reset_less=True, local=True)
        m.d.comb += falling.clk.eq(self.aclk)
        for name, member in self.signature.members.items():
            outer, inner = getattr(self, name), getattr(self._wrapper, name)
            if member.flow == wiring.In:
                m.d.comb += inner.eq(outer)
            else:
                m.d.falling += outer.eq(inner)
        return m


class AxiTestbench(Testbench):
    def __init__(self, dut: Any, test: str) -> None:
        super().__init__(dut, test)
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)  # or every transfer is logged
        ports = {(port.words.bits, bool(port.sidebands)): port for port in map(InputPort, INPUT_FORMATS)}
        self.port = ports[len(dut.s_axis_tdata), hasattr(dut, "s_axis_tkeep")]

    async def power_up(self, ragged: bool = True) -> None:
        """With `ragged`, all seven channels idle or stall at random."""
        dut = self.dut
        for name, value in self._inputs.items():
            getattr(dut, name).value = value
        Clock(dut.aclk, CLOCK_STEPS, "step").start(start_high=False)
        await ClockCycles(dut.aclk, 2)
        timing = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
        lanes = {} if self.port.sidebands else {"byte_lanes": 1}
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), **timing, **lanes)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), **timing, byte_lanes=1)
        self.lite = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), **timing)
        await self.pulse_reset()
        self.sends_boxes = bool(await self.read("sends_boxes"))
        self.port = replace(self.port, swap_halves=bool(await self.read("swap_halves")))
        if ragged:
            writer, reader = self.lite.write_if, self.lite.read_if
            lite = (writer.aw_channel, writer.w_channel, writer.b_channel, reader.ar_channel, reader.r_channel)
            for channel in (self.source, self.sink, *lite):
                channel.set_pause_generator(not takes_part for takes_part in self._pace(ragged))

    def vectors(self, scenario: Scenario, finds_origin: bool = False) -> Vectors:
        return make_vectors(scenario, self.port, finds_origin, self.sends_boxes)

    async def pulse_reset(self) -> None:
        self.dut.aresetn.value = 0
        await RisingEdge(self.dut.aclk)
        self.dut.aresetn.value = 1
        await RisingEdge(self.dut.aclk)

    async def read(self, name: str) -> int:
        return await self.lite.read_dword(ADDRESSES[name])

    async def write(self, name: str, value: int) -> None:
        await self.lite.write_dword(ADDRESSES[name], value)

    async def status(self, bit: str) -> bool:
        return bool(await self.read("status") & status_mask(bit))

    async def wait_for(self, bit: str) -> None:
        while not await self.status(bit):
            pass

    async def configure(self, config: Config, origin_us: int | None = None) -> None:
        await self.write("run", 0)
        await self.wait_for("stopped")
        for address, value in register_writes(config, origin_us or 0) + softcore_writes(config) * self.sends_boxes:
            if address != REGISTERS["origin_us"].address or origin_us is not None:
                await self.lite.write_dword(4 * address, value)
        await self.write("run", 1)

    async def offer(self, inputs: Iterable[int | None], tkeep: int = 0xFF) -> None:
        """Queues the words as one packet, without the flushes. TKEEP and TUSER are driven if they exist."""
        words = [word for word in inputs if word is not None]
        if self.port.sidebands:
            data, keep = np.array(words, "<u8").tobytes(), [tkeep >> byte & 1 for byte in range(8)] * len(words)
            await self.source.send(AxiStreamFrame(data, keep, tuser=self.random.getrandbits(1)))
        else:
            await self.source.send(words)

    async def send(self, inputs: list[int | None], tkeep: int = 0xFF) -> None:
        for flushes, words in groupby(inputs, lambda word: word is None):
            if not flushes:
                await self.offer(words, tkeep)
                await self.source.wait()
                continue
            for _ in words:
                await self.write("flush", 1)
                while await self.read("flush"):
                    pass

    async def expect(self, vectors: Vectors) -> None:
        assert any(len(packet) > 1 for packet in vectors.packets), (
            "every frame is empty, so the bench would prove little"
        )
        for packet in vectors.packets:
            words = (await self.sink.recv()).tdata
            self.clocks = int(get_sim_time("step")) // CLOCK_STEPS
            self.compare([self._named(words)], [self._named(packet)])
        await ClockCycles(self.dut.aclk, QUIET_CLOCKS)
        assert self.sink.empty() and self.sink.idle(), "there is more output than the model gives"
        self.compare([{name: await self.read(name) for name in vectors.registers}], [vectors.registers])

    @staticmethod
    def _named(packet: list[int]) -> dict[str, int]:
        return {f"word {place}": word for place, word in enumerate(packet[:-1])} | {"frame": packet[-1]}
