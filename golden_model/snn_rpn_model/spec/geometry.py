"""Where the convolution layer's windows lie on the sensor."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    """One direction of the layer. Neuron k sees `window` pixels from k * stride on, cut by the border.

    Its cell is the central `stride` of them. Cells tile the sensor, and the first also takes the margin before it.
    """

    pixels: int
    window: int
    stride: int
    bin_px: int

    @property
    def neurons(self) -> int:
        return -(-self.pixels // self.stride)

    @property
    def overlap(self) -> int:
        return self.window - self.stride

    @property
    def margin(self) -> int:
        """From the start of a window to the start of its cell."""
        return self.overlap // 2

    @property
    def bins(self) -> int:
        return -(-self.stride // self.bin_px)
