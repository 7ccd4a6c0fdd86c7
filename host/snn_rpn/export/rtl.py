"""The IP as one file of Verilog, laid out for people to read."""

import re

from snn_rpn.export.ip import Ip
from snn_rpn.export.ports import Port
from snn_rpn.export.rendering import render
from snn_rpn_boards.edits import substitute
from snn_rpn_boards.netlist import cpu_licence, to_rtlil
from snn_rpn_boards.tools import progress
from snn_rpn_boards.verilog import to_verilog
from snn_rpn_hdl.memories import UNINITIALISED
from snn_rpn_model.spec.errors import UserError

# A memory is named by the path of its block, less the words that say only how it is built.
_PLUMBING = re.compile(r"_(core|pipeline|memory|ram|\d+)(?=_|$)")
_CONTENTS = {  # where the path does not say what the memory holds
    "convolution_engine": "convolution_neurons",
    "clusterer_processor": "processor_data",
}


def verilog(ip: Ip) -> str:
    """The text of an export's `rtl/NAME.v`. It needs no other file."""
    if any(port.name == ip.name for port in ip.ports):
        raise UserError(f"the name {ip.name!r} is that of a port; choose another")
    with progress("Writing Verilog"):
        text = to_verilog(to_rtlil(ip.wrapper(), ip.name))
    modules = {match[1]: match[0] for match in re.finditer(r"^module (\S+?) ?\(.*?^endmodule\n", text, re.M | re.S)}
    if ip.name not in modules:  # Yosys has escaped it
        raise UserError(f"the name {ip.name!r} is a Verilog keyword; choose another")
    body, registers = _without_ports(modules.pop(ip.name), ip.ports)
    others = [_name_memory(module, name.removeprefix(ip.name)) for name, module in modules.items()]
    notice = cpu_licence() if ip.sends_boxes else ""
    return render("ip.v", ip, registers=registers, body=body, others=others, cpu_licence=notice)


def _without_ports(module: str, ports: list[Port]) -> tuple[str, dict[str, str]]:
    """What follows the module's header, less the ports' declarations; and the initialiser of each that is a `reg`."""
    body, registers = module.partition(");\n")[2], {}
    for port in ports:
        declared = rf"(?:\[\d+:0\] )?{port.name}"
        if register := re.search(rf"^  reg {declared}( = .*|);$", body, re.M):
            registers[port.name] = register[1]
        declaration = rf"^  (input|output|wire|reg) {declared}( = .*)?;\n"
        body = substitute(declaration, "", body, author="Yosys", times=2)
    return body, registers


def _name_memory(module: str, path: str) -> str:
    name = _PLUMBING.sub("", path).removeprefix("_")
    for block, contents in _CONTENTS.items():
        name = name.replace(block, contents)
    return re.sub(rf"\b({UNINITIALISED}|storage)\b", name, module)  # the second is that of Amaranth's queues
