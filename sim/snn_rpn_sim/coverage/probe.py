"""What a corner case is written with."""

from typing import Any

from amaranth import Module, Signal, Value

from snn_rpn_hdl.stalls import SkidBuffer
from snn_rpn_model.spec.config import Config
from snn_rpn_sim.parts import parts


class Probe:
    def __init__(self, m: Module, config: Config, fragment: Any) -> None:
        self.m, self.config, self._fragment = m, config, fragment

    def find(self, kind: type) -> Any:
        """The first such component in the block, or None."""
        return next((part for part, _ in parts(self._fragment, kind)), None)

    def advances(self, block: Any) -> Value:
        """Whether the block's pipeline moves on this clock."""
        skid = self.find(SkidBuffer)
        return skid.i.ready if skid else block.o.ready | ~block.o.valid

    def last(self, value: Any, when: Any, times: int = 1) -> Any:
        """What the value was so many `when` clocks ago, or 0 if reset came since."""
        for _ in range(times):
            register = Signal(len(Value.cast(value)), name="history")
            with self.m.If(when):
                self.m.d.sync += register.eq(value)
            value = register
        return value
