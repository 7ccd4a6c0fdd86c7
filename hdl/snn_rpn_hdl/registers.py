"""The core's registers, built from the register table."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.memories import table_write
from snn_rpn_hdl.pipeline import delay, delay_flag
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.registers import ADDRESS_BITS, DECAY_TABLE, PIXEL_LEAK_TABLE, REGISTERS, SETTINGS
from snn_rpn_model.spec.tables import COEFFICIENT_BITS

# As the master sees it. A write takes one clock; `read_data` is that of the address one clock before.
BUS = wiring.Signature({"address": Out(ADDRESS_BITS), "write": Out(1), "write_data": Out(32), "read_data": In(32)})
COUNTERS = ("events", "dropped")


def setting_ports(config: Config, *names: str) -> dict[str, Any]:
    """A block's inputs for these registers. Left unconnected, they hold the configuration's values."""
    return {name: In(REGISTERS[name].bits(config), init=REGISTERS[name].value(config)) for name in names}


def pixel_leak_write(config: Config) -> wiring.Signature:
    return table_write(config.horizon_ticks, COEFFICIENT_BITS)


def decay_write(config: Config) -> wiring.Signature:
    return table_write(config.horizon_ticks, 3 * COEFFICIENT_BITS)


class Registers(wiring.Component):
    """Reset restores the settings, but not the tables, which are RAM."""

    def __init__(self, config: Config) -> None:
        self._config = config
        settings = setting_ports(config, *(register.name for register in SETTINGS))
        super().__init__(
            {
                "bus": In(BUS),
                "pixel_leak": Out(pixel_leak_write(config)),
                "decay": Out(decay_write(config)),
                **{name: port.flip() for name, port in settings.items()},
                **{name: In(32) for name in COUNTERS},
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, bus = Module(), self.bus
        write_address, write_data = delay(m, bus.address), delay(m, bus.write_data)
        for register in SETTINGS:
            with m.If(delay_flag(m, bus.write & (bus.address == register.address))):
                m.d.sync += getattr(self, register.name).eq(write_data)
        for base, table in ((PIXEL_LEAK_TABLE, self.pixel_leak), (DECAY_TABLE, self.decay)):
            index_bits = len(table.address)
            m.d.comb += [
                table.enable.eq(delay_flag(m, bus.write & (bus.address[index_bits:] == base >> index_bits))),
                table.address.eq(write_address),
                table.data.eq(write_data),
            ]

        with m.Switch(bus.address):
            for name, register in REGISTERS.items():
                with m.Case(register.address):
                    m.d.sync += bus.read_data.eq(getattr(self, name, register.value(self._config)))
            with m.Default():
                m.d.sync += bus.read_data.eq(0)
        return m
