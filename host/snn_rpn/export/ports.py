"""The top module's ports, as people read them."""

from typing import NamedTuple

from amaranth import Shape
from amaranth.lib.wiring import In, Signature


class Port(NamedTuple):
    group: str
    name: str
    is_input: bool
    bits: int
    meaning: str


_MEANINGS = {
    "Clock and reset": {
        "aclk": "the one clock",
        "aresetn": "synchronous, active low, for one clock or more",
    },
    "AXI4-Stream in: events": {
        "s_axis_tdata": "input words",
        "s_axis_tkeep": "a beat that lacks a byte is skipped; all ones if the source has no TKEEP",
        "s_axis_tuser": "ignored",
        "s_axis_tlast": "ignored",
        "s_axis_tvalid": "a beat is offered",
        "s_axis_tready": "the beat is taken",
    },
    "AXI4-Stream out: a packet for each frame": {
        "m_axis_tdata": "the frame's records, then its number",
        "m_axis_tlast": "set with the frame's number",
        "m_axis_tvalid": "a word is offered",
        "m_axis_tready": "the word is taken; while it is low, the IP waits",
    },
    "AXI4-Lite: registers. With no processor, tie the inputs to 0": {
        "s_axi_awaddr": "write address, in bytes",
        "s_axi_awvalid": "",
        "s_axi_awready": "",
        "s_axi_wdata": "write data",
        "s_axi_wstrb": "all ones, or the write is refused",
        "s_axi_wvalid": "",
        "s_axi_wready": "",
        "s_axi_bresp": "write response: always OKAY",
        "s_axi_bvalid": "",
        "s_axi_bready": "",
        "s_axi_araddr": "read address, in bytes",
        "s_axi_arvalid": "",
        "s_axi_arready": "",
        "s_axi_rdata": "read data",
        "s_axi_rresp": "read response: always OKAY",
        "s_axi_rvalid": "",
        "s_axi_rready": "",
    },
    "Interrupt": {
        "irq": "active high from a finished frame until irq_pending is cleared, if irq_enable is set",
    },
}


def describe_ports(signature: Signature) -> list[Port]:
    """Group by group."""
    rows = {name: (group, meaning) for group, meanings in _MEANINGS.items() for name, meaning in meanings.items()}
    ports = []
    for name in sorted(signature.members, key=list(rows).index):
        member, (group, meaning) = signature.members[name], rows[name]
        ports.append(Port(group, name, member.flow == In, Shape.cast(member.shape).width, meaning))
    return ports
