"""What differs from one chip to another."""

from dataclasses import dataclass

from snn_rpn_hdl.memories import BankedRam, BareRam, Ram, SinglePortRam
from snn_rpn_hdl.stages import Stage


@dataclass(frozen=True)
class Fabric:
    """The memories to build on, and how deep to pipeline. Neither changes a result."""

    pixel_ram: type[Ram] = BankedRam
    neuron_ram: type[Ram] = BankedRam  # must take a read on every clock
    count_ram: type[Ram] = BankedRam
    pixels_per_word: int = 32  # where a pixel is one bit; a power of two
    fast_clock: bool = True  # whether to build the registers and skid buffers that only a fast clock needs

    @property
    def entry(self) -> Stage:
        """The stage in which a block takes an item. All its other stages follow from this."""
        return Stage(0, self.fast_clock)


FAST = Fabric()
# An event every second clock.
COMPACT = Fabric(SinglePortRam, BareRam, SinglePortRam, pixels_per_word=16, fast_clock=False)
