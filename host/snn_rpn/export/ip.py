# amaranth: UnusedElaboratable=no
"""What is being exported."""

import re
from dataclasses import dataclass, field

from snn_rpn.export.ports import Port, describe_ports
from snn_rpn_boards.cores import make_core
from snn_rpn_hdl.axi.wrapper import AxiWrapper
from snn_rpn_model.spec.axi import InputPort
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.registers import REGISTERS, Register, register_table, register_writes
from snn_rpn_model.spec.softcore import SOFTCORE_REGISTERS, core_registers, softcore_writes
from snn_rpn_model.spec.view_registers import mask_count, mask_writes, view_registers


@dataclass(frozen=True)
class Ip:
    """`name` is the top module's. `clustering` is "host" for proposals, or "softcore" for boxes."""

    config: Config
    name: str = "snn_rpn"
    port: InputPort = field(default_factory=InputPort)
    clustering: str = "host"

    def __post_init__(self) -> None:
        # What Verilog, C, Vivado's catalog and every file system all accept.
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", self.name):
            raise UserError(f"the name {self.name!r} must be a-z, then up to 39 of a-z, 0-9 and _")
        if self.clustering not in ("host", "softcore"):
            raise UserError(f"the clustering {self.clustering!r} is not host or softcore")
        mask_count(self.config)  # refuses too many

    @property
    def sends_boxes(self) -> bool:
        return self.clustering == "softcore"

    def wrapper(self) -> AxiWrapper:
        return AxiWrapper(self.config, self.port, make_core(self.config, self.clustering, lanes=self.port.lanes))

    @property
    def ports(self) -> list[Port]:
        return describe_ports(AxiWrapper(self.config, self.port).signature)

    @property
    def registers(self) -> list[Register]:
        clustering = SOFTCORE_REGISTERS if self.sends_boxes else {}
        named = core_registers(self.sends_boxes) | self.port.registers | clustering | view_registers(self.config)
        return [*register_table(*named.values()).values()]  # which refuses two at one address

    @property
    def identity(self) -> int:
        return core_registers(self.sends_boxes)["identity"].value(self.config)

    @property
    def writes(self) -> list[tuple[int, int]]:
        """The byte offsets and values of every setting and table. The origin is left to the first event."""
        writes = register_writes(self.config) + (softcore_writes(self.config) if self.sends_boxes else [])
        writes += mask_writes(self.config, mask_count(self.config))
        return [(4 * address, value) for address, value in writes if address != REGISTERS["origin_us"].address]
