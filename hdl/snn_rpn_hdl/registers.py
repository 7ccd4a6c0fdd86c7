"""The register bank, built from a table of `spec`, and its wiring to the blocks that it serves."""

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import or_
from typing import NamedTuple

from amaranth import Const, Module, Mux, Value
from amaranth.build import Platform
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.memories import table_write
from snn_rpn_hdl.stages import delay, delay_flag
from snn_rpn_model.spec.background import GRADE_BITS, STORED_THRESHOLD_BITS, least_count_bits
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.registers import ADDRESS_BITS, REGISTERS, Register, Role
from snn_rpn_model.spec.tables import COEFFICIENT_BITS

BUS = wiring.Signature(  # as the master sees it
    {
        "address": Out(ADDRESS_BITS),  # of a word
        "write": Out(1),  # a write takes one clock
        "write_data": Out(32),  # comes with `write`
        "read_data": In(32),  # that of the address one clock before
    }
)


class WiringError(Exception):
    """A register and the ports of the blocks do not match."""


def register_ports(config: Config, registers: Iterable[Register]) -> dict[str, wiring.Member]:
    """As a bank has them: an output for each setting, and an input for each value that it only reads."""
    return {
        register.name: (Out if register.role == Role.SETTING else In)(
            register.bits(config), init=register.value(config)
        )
        for register in registers
        if register.role != Role.CONSTANT
    }


def setting_ports(config: Config, *names: str) -> dict[str, wiring.Member]:
    """A block's inputs for these settings of the core. Left unconnected, they hold the configuration's values."""
    for name in names:
        if name not in REGISTERS or REGISTERS[name].role != Role.SETTING:
            raise WiringError(f"the core has no setting {name}")
    return {name: port.flip() for name, port in register_ports(config, (REGISTERS[name] for name in names)).items()}


def pixel_leak_write(config: Config) -> wiring.Signature:
    return table_write(config.horizon_ticks, COEFFICIENT_BITS)


def decay_write(config: Config) -> wiring.Signature:
    return table_write(config.horizon_ticks, 3 * COEFFICIENT_BITS)


def allowance_write(config: Config) -> wiring.Signature:
    return table_write(2**GRADE_BITS, STORED_THRESHOLD_BITS + least_count_bits(config))


class Table(NamedTuple):
    """A block's RAM that the bus can write."""

    base: int  # the address of its first word
    port: wiring.Signature


class RegisterBank(wiring.Component):
    """Serves a bus, and reads as 0 at every address but its own. A write shows on a setting two clocks later.

    Reset restores the settings, but not the tables, which are RAM. `read_data` is a register, unless `late_read` puts
    the multiplexer behind the decoder's register. That is smaller where more logic follows anyway.
    """

    def __init__(
        self,
        config: Config,
        registers: Mapping[str, Register],
        tables: Mapping[str, Table] | None = None,
        late_read: bool = False,
    ) -> None:
        self._config, self._registers, self._tables, self._late_read = config, registers, tables or {}, late_read
        self._writable = [register for register in registers.values() if register.access == "rw"]
        strobes = wiring.Signature({register.name: Out(1) for register in self._writable})
        super().__init__(
            {
                "bus": In(BUS),  # from the master
                "written": Out(strobes),  # by name: the bus wrote it one clock before
                "written_data": Out(32),  # what the bus wrote then
                **{name: Out(table.port) for name, table in self._tables.items()},
                **register_ports(config, registers.values()),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        self._write(m)
        self._read(m)
        return m

    def _write(self, m: Module) -> None:
        bus = self.bus
        write_address = delay(m, bus.address)
        m.d.comb += self.written_data.eq(delay(m, bus.write_data))
        for register in self._writable:
            written = getattr(self.written, register.name)
            m.d.sync += written.eq(bus.write & (bus.address == register.address))
            if register.role == Role.SETTING:
                with m.If(written):
                    m.d.sync += getattr(self, register.name).eq(self.written_data)
        for name, (base, _) in self._tables.items():
            table = getattr(self, name)
            index_bits = len(table.address)
            m.d.comb += [
                table.enable.eq(delay_flag(m, bus.write & (bus.address[index_bits:] == base >> index_bits))),
                table.address.eq(write_address),
                table.data.eq(self.written_data),
            ]

    def _read(self, m: Module) -> None:
        bus = self.bus
        values = {register.address: self._value(register) for register in self._registers.values()}
        if self._late_read:
            chosen = (Mux(delay(m, bus.address == address), value, 0) for address, value in values.items())
            m.d.comb += bus.read_data.eq(reduce(or_, chosen))
            return
        with m.Switch(bus.address):
            for address, value in values.items():
                with m.Case(address):
                    m.d.sync += bus.read_data.eq(value)
            with m.Default():
                m.d.sync += bus.read_data.eq(0)

    def _value(self, register: Register) -> Value:
        if register.role == Role.CONSTANT:
            return Const(register.value(self._config), register.bits(self._config))
        return getattr(self, register.name)


def connect_registers(
    m: Module, bank: wiring.Component, registers: Iterable[Register], *blocks: wiring.Component, **signals: Value
) -> None:
    """Joins each register's port on `bank` to the blocks' ports of its name, or to the one of `signals` that has it.

    A setting needs at least one input to go to, and any other register exactly one output to come from.
    """
    wired = {register.name: register for register in registers if register.role != Role.CONSTANT}
    for name in signals.keys() - wired.keys():
        raise WiringError(f"there is no register {name}")
    for name, register in wired.items():
        port, is_setting = getattr(bank, name), register.role == Role.SETTING
        ends = [getattr(block, name) for block in blocks if _has_port(block, name, In if is_setting else Out)]
        ends += [signals[name]] if name in signals else []
        if is_setting and not ends:
            raise WiringError(f"no block has an input for the setting {name}")
        if not is_setting and len(ends) != 1:
            raise WiringError(f"the register {name} needs one block's output, but has {len(ends)}")
        for end in ends:
            if len(end) != len(port):
                raise WiringError(f"the register {name} has {len(port)} bits, but a block's port has {len(end)}")
            m.d.comb += end.eq(port) if is_setting else port.eq(end)


def _has_port(block: wiring.Component, name: str, flow: wiring.Flow) -> bool:
    members = block.signature.members
    return name in members and members[name].flow == flow


def share_bus(m: Module, bus: wiring.PureInterface, *banks: wiring.PureInterface) -> None:
    """Lets a master's bus reach several others, each of which reads as 0 at the addresses of the rest."""
    for bank in banks:
        m.d.comb += [bank.address.eq(bus.address), bank.write.eq(bus.write), bank.write_data.eq(bus.write_data)]
    m.d.comb += bus.read_data.eq(reduce(or_, (bank.read_data for bank in banks)))
