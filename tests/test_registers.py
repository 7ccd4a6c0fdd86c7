"""The register tables, and the checks that join them to the blocks."""

import gc
import warnings

import pytest
from amaranth import Module, Signal
from amaranth.hdl import Fragment, UnusedElaboratable
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.core import Core
from snn_rpn_hdl.registers import WiringError, connect_registers, register_ports, setting_ports
from snn_rpn_model.spec.axi import AXI_REGISTERS
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.link import LINK_REGISTERS
from snn_rpn_model.spec.registers import ALLOWANCE_TABLE, REGISTERS, Register, Role, register_table
from snn_rpn_model.spec.softcore import SOFTCORE_REGISTERS

GAIN = Register("gain", 0xF0, Role.SETTING, "", lambda _: 8)
HITS = Register("hits", 0xF1, Role.COUNTER, "")


@pytest.fixture(autouse=True)
def unused_designs_are_expected():
    """Amaranth warns when it collects a design that never elaborated."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UnusedElaboratable)
        yield
        gc.collect()


def test_no_two_registers_share_a_name_or_an_address():
    tables = (REGISTERS, LINK_REGISTERS, AXI_REGISTERS, SOFTCORE_REGISTERS)
    register_table(*{register for table in tables for register in table.values()})  # the link and the IP share some


@pytest.mark.parametrize(("name", "address"), [("gain", 1), ("other", GAIN.address), ("other", ALLOWANCE_TABLE)])
def test_a_row_that_clashes_is_refused(name, address):
    with pytest.raises(ValueError, match=name):
        register_table(GAIN, Register(name, address, Role.STATUS, ""))


@pytest.mark.parametrize("name", ["treshold", "events"])
def test_a_block_cannot_ask_for_what_is_not_a_setting(name):
    with pytest.raises(WiringError, match=f"no setting {name}"):
        setting_ports(Config(), name)


@pytest.mark.parametrize("register", [GAIN, HITS], ids=lambda register: register.name)
def test_a_row_that_no_block_knows_fails_at_elaboration(register, monkeypatch):
    monkeypatch.setitem(REGISTERS, register.name, register)
    with pytest.raises(WiringError, match=register.name):
        Fragment.get(Core(Config()), None)


@pytest.mark.parametrize(
    ("blocks", "signals", "message"),
    [
        ([{"gian": In(8), "hits": Out(32)}], {}, "no block has an input for the setting gain"),
        ([{"gain": Out(8), "hits": Out(32)}], {}, "no block has an input for the setting gain"),
        ([{"gain": In(7), "hits": Out(32)}], {}, "gain has 8 bits, but a block's port has 7"),
        ([{"gain": In(8), "hits": Out(32)}, {"hits": Out(32)}], {}, "hits needs one block's output, but has 2"),
        ([{"gain": In(8)}], {"hist": Signal(32)}, "no register hist"),
    ],
)
def test_ports_that_do_not_match_are_refused(blocks, signals, message):
    bank = wiring.Signature(register_ports(Config(), [GAIN, HITS])).create()
    blocks = [wiring.Signature(ports).create() for ports in blocks]
    with pytest.raises(WiringError, match=message):
        connect_registers(Module(), bank, [GAIN, HITS], *blocks, **signals)
