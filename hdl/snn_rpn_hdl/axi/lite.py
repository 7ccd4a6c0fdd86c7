"""AXI4-Lite to the core's register bus."""

from amaranth import Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.registers import BUS
from snn_rpn_hdl.stages import delay, delay_flag
from snn_rpn_model.spec.axi import BYTE_ADDRESS_BITS

READ_CLOCKS = 3  # from an address on the bus to its data: `Control` puts a register on each side of the core's

# fmt: off
AXI_LITE = {  # as the subordinate sees it
    "awaddr": In(BYTE_ADDRESS_BITS), "awvalid": In(1), "awready": Out(1),
    "wdata": In(32), "wstrb": In(4), "wvalid": In(1), "wready": Out(1),
    "bresp": Out(2), "bvalid": Out(1), "bready": In(1),
    "araddr": In(BYTE_ADDRESS_BITS), "arvalid": In(1), "arready": Out(1),
    "rdata": Out(32), "rresp": Out(2), "rvalid": Out(1), "rready": In(1),
}
# fmt: on


class LiteBridge(wiring.Component):
    """One transfer at a time, with every AXI output a register. A write of under four bytes only pulses `partial`.

    Every response is OKAY, since an error response can bring down the processor's operating system.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                **AXI_LITE,
                "bus": Out(BUS),  # to the registers
                "read": Out(1),  # the address on `bus` is that of a read
                "partial": Out(1),  # a pulse for each write that is ignored
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, reading = Module(), Signal()
        free = ~self.awready & ~self.arready
        # A channel waits for its own response to be taken, which gives the other its turn.
        writes = free & self.awvalid & self.wvalid & ~self.bvalid
        reads = free & self.arvalid & ~reading & ~writes
        answered = delay_flag(m, self.read, READ_CLOCKS)
        m.d.comb += [
            self.wready.eq(self.awready),
            self.bus.address.eq(delay(m, Mux(self.awready, self.awaddr, self.araddr)[2:])),
            self.bus.write_data.eq(delay(m, self.wdata)),
        ]
        m.d.sync += [
            self.awready.eq(writes),
            self.bus.write.eq(self.awready & self.wstrb.all()),
            self.partial.eq(self.awready & ~self.wstrb.all()),
            self.bvalid.eq(self.awready | (self.bvalid & ~self.bready)),
            self.arready.eq(reads),
            self.read.eq(self.arready),
            reading.eq(self.arready | (reading & ~(self.rvalid & self.rready))),
            self.rvalid.eq(answered | (self.rvalid & ~self.rready)),
        ]
        with m.If(answered):
            m.d.sync += self.rdata.eq(self.bus.read_data)
        return m
