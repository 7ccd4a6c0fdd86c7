"""What is being exported."""

import re
from dataclasses import dataclass

from snn_rpn_model.spec.axi import AXI_REGISTERS
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.registers import REGISTERS, Register, register_writes
from snn_rpn_model.spec.softcore import SOFTCORE_REGISTERS, core_registers, softcore_writes


@dataclass(frozen=True)
class Ip:
    config: Config
    name: str = "snn_rpn"
    input_format: str = "events"
    clustering: str = "host"

    def __post_init__(self) -> None:
        # What Verilog, C, Vivado's catalog and every file system all accept.
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", self.name):
            raise UserError(f"the name {self.name!r} must be a-z, then up to 39 of a-z, 0-9 and _")

    @property
    def sends_boxes(self) -> bool:
        return self.clustering == "softcore"

    @property
    def registers(self) -> list[Register]:
        clustering = SOFTCORE_REGISTERS if self.sends_boxes else {}
        return [*(core_registers(self.sends_boxes) | AXI_REGISTERS | clustering).values()]

    @property
    def identity(self) -> int:
        return core_registers(self.sends_boxes)["identity"].value(self.config)

    @property
    def writes(self) -> list[tuple[int, int]]:
        """The byte offsets and values of every setting and table. The origin is left to the first event."""
        writes = register_writes(self.config) + (softcore_writes(self.config) if self.sends_boxes else [])
        return [(4 * address, value) for address, value in writes if address != REGISTERS["origin_us"].address]
