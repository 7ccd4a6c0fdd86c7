"""What differs from one chip to another."""

from dataclasses import dataclass, replace

from amaranth import Module
from amaranth.lib import stream

from snn_rpn_hdl.memories import BankedRam, BareRam, Ram, SinglePortRam
from snn_rpn_hdl.stages import Stage
from snn_rpn_hdl.stalls import FreePipeline, StreamPipeline
from snn_rpn_model.spec.config import Config

LARGE_PIXELS = 2**18


@dataclass(frozen=True)
class Fabric:
    """The memories to build on, and how deep to pipeline. Neither changes a result."""

    pixel_ram: type[Ram] = BankedRam
    neuron_ram: type[Ram] = BankedRam  # must take a read on every clock
    count_ram: type[Ram] = BankedRam
    pixels_per_word: int = 32  # where a pixel is one bit; a power of two
    fast_clock: bool = True  # whether to build the registers and skid buffers that only a fast clock needs
    # For memories that cover a chip: they never stall, and are cleared and read out many words at a time.
    large: bool = False

    def fitted_to(self, config: Config) -> "Fabric":
        return replace(self, large=True) if self.fast_clock and config.width * config.height >= LARGE_PIXELS else self

    def next_if_large(self, stage: Stage) -> Stage:
        """Behind a register that only wide numbers or long wires need."""
        return stage.next() if self.large else stage

    def pipeline(self, block: Module, output: stream.Interface, in_flight: int, least_depth: int = 0) -> StreamPipeline:
        """For a block with deep memories. The last two are those of a `FreePipeline`."""
        if self.large:
            return FreePipeline(block, output, in_flight, least_depth)
        return StreamPipeline(block, output, skid=self.fast_clock)

    @property
    def outlet_latency(self) -> int:
        """From the last stage of such a pipeline to the block's output."""
        return FreePipeline.QUEUE_LATENCY if self.large else 0

    @property
    def entry(self) -> Stage:
        """The stage in which a block takes an item. All its other stages follow from this."""
        return Stage(0, self.fast_clock)


FAST = Fabric()
LARGE = Fabric(large=True)
# An event every second clock.
COMPACT = Fabric(SinglePortRam, BareRam, SinglePortRam, pixels_per_word=16, fast_clock=False)
