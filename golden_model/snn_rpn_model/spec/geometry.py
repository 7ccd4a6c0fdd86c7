"""Where the convolution layer's windows lie on the sensor, and in what order sweeps take a layer."""

import math
from dataclasses import dataclass

Place = tuple[int, int]  # a column and a row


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


def scattering_step(size: int) -> int:
    """Steps of this length around a circle reach every place, and any few in a row are evenly spread: a golden cut."""
    step = round(size * (3 - math.sqrt(5)) / 2)
    while math.gcd(step, size) > 1:
        step += 1
    return step


def waking_step(rows: int) -> int:
    """From one row that the pixels' sweep wakes to the next, such that neighbouring rows wake at scattered times."""
    return pow(scattering_step(rows), -1, rows)
