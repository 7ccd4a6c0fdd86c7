"""The specification of the view: where an event of the sensor reaches the network, if it does."""

from snn_rpn_model.spec.geometry import Place
from snn_rpn_model.spec.view import Region, View


class PlainView:
    """An event that it keeps from the network still tells the time."""

    def __init__(self, view: View) -> None:
        self._view = view
        self.stats = {"events": 0, "dropped": 0, "excluded": 0}

    def see(self, x: int, y: int) -> Place | None:
        view, (width, height) = self._view, self._view.sensor
        self.stats["events"] += 1
        if x >= width or y >= height:
            self.stats["dropped"] += 1
            return None
        x, y = width - 1 - x if view.flip_x else x, height - 1 - y if view.flip_y else y
        if not _holds(view.region, x, y) or any(_holds(mask, x, y) for mask in view.masks):
            self.stats["excluded"] += 1
            return None
        left, top, _, _ = view.region
        return (x - left) // view.binning, (y - top) // view.binning


def _holds(region: Region, x: int, y: int) -> bool:
    left, top, width, height = region
    return left <= x < left + width and top <= y < top + height
