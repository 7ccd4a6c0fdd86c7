"""What differs from one chip to another."""

from dataclasses import dataclass

from snn_rpn_hdl.memories import BankedRam, BareRam, Ram, SinglePortRam


@dataclass(frozen=True)
class Fabric:
    """The memories to build on, and how deep to pipeline. Neither changes a result.

    `spare` is the clocks given to each register that only serves a fast clock: 1, or 0 to leave them all out.
    """

    pixel_ram: type[Ram] = BankedRam
    neuron_ram: type[Ram] = BankedRam  # must take a read on every clock
    count_ram: type[Ram] = BankedRam
    spare: int = 1


FAST = Fabric()
COMPACT = Fabric(SinglePortRam, BareRam, SinglePortRam, spare=0)  # an event every second clock, at a slow clock
