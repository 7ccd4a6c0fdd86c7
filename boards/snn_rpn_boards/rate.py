"""How fast a build takes events."""

from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.fabric import Fabric
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Axis


def cycles_per_event(config: Config, fabric: Fabric, clock_mhz: float) -> float:
    """On the worst stream, over a dead time, and apart from sweeps and read-out.

    With fewer than four engines, a spike in the overlap of windows may take longer than an event does. But only so
    many can come: a pixel fires once in a dead time.
    """
    banking, interval = Banking(config), fabric.pixel_ram.interval
    extra_cycles = sum(
        columns * rows * max(turns_x * turns_y - interval, 0)
        for turns_x, columns in _pixels_by_turns(config.x, banking.split_x).items()
        for turns_y, rows in _pixels_by_turns(config.y, banking.split_y).items()
    )
    slowest = max(interval, 4 // config.engines)
    dead_cycles = config.dead_ticks * config.tick_us * clock_mhz
    if dead_cycles <= extra_cycles:
        return slowest
    return min(slowest, interval * dead_cycles / (dead_cycles - extra_cycles))


def _pixels_by_turns(axis: Axis, has_two_engines: int) -> dict[int, int]:
    shared = 0 if has_two_engines else min((axis.neurons - 1) * axis.overlap, axis.pixels)
    return {1: axis.pixels - shared, 2: shared}
