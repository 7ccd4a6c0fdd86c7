"""The core as Verilog IP, with all that an integrator needs beside it."""

from snn_rpn.export.folder import export_ip
from snn_rpn.export.ip import Ip

__all__ = ["Ip", "export_ip"]
