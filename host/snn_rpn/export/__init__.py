"""The core as IP: an Amaranth component, its Verilog, and all that an integrator needs beside them."""

from snn_rpn.export.component import RegionProposer
from snn_rpn.export.folder import export_ip
from snn_rpn.export.ip import Ip
from snn_rpn.export.rtl import verilog
from snn_rpn_model.spec.axi import InputPort

__all__ = ["InputPort", "Ip", "RegionProposer", "export_ip", "verilog"]
