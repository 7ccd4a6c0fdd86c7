"""The core that a board, an export or a simulation holds."""

from typing import Any

from snn_rpn_boards.firmware import compile_firmware, firmware_sources
from snn_rpn_hdl.core import Core
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.softcore.core import SoftCore
from snn_rpn_model.spec.config import Config


def make_core(config: Config, clustering: str = "host", fabric: Fabric = FAST, lanes: int = 1) -> Any:
    """A component with the signature of `Core`. It gives proposals for the host to cluster, or its own boxes.

    The tools must get a design that holds it through `netlist`, which adds the processor.
    """
    if clustering == "softcore":
        return SoftCore(config, compile_firmware(firmware_sources(config)), fabric, lanes)
    return Core(config, fabric, lanes=lanes)
