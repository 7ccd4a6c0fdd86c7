"""What is drawn over a frame's events: labels, lines, and each object with its id, speed and trail."""

import itertools

import numpy as np
from numpy.typing import NDArray

from snn_rpn.pictures.palette import BACKDROP, GREEN, OFF, ON, RED, SHADES, ink_of
from snn_rpn.pictures.panel import Panel, Zoom
from snn_rpn.pictures.places import Places
from snn_rpn.pictures.shots import TRAIL_US, Shot
from snn_rpn.pictures.speeds import Speeds
from snn_rpn_model.records import join_records, select_records
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import BOX, LABEL, Boxes, Events, Labels

TRAIL_SHADES = SHADES - 2  # the faintest would be darker than the events under them
FAINTER = 2  # shades


def events_panel(zoom: Zoom, events: Events, boxes: Boxes | None = None) -> Panel:
    """With boxes, the events outside them are faint."""
    x, y, w, h = zoom.region
    pixels = np.full((y + h, x + w), BACKDROP, np.uint8)
    pixels[events["y"], events["x"]] = np.where(events["p"], np.uint8(ON), np.uint8(OFF))
    if boxes is not None:
        bright = pixels.copy()
        pixels[events["y"], events["x"]] -= FAINTER
        for left, top, width, height in boxes[list("xywh")].tolist():
            pixels[top : top + height, left : left + width] = bright[top : top + height, left : left + width]
    return Panel(zoom, pixels[y:, x:])


class Overlay:
    def __init__(self, frame_us: int, labels: Labels | None, speeds: Speeds, places: Places) -> None:
        if labels is not None and getattr(labels, "dtype", None) != LABEL:
            raise UserError("labels must be an array as `read_labels` gives it")
        self.frame_us, self._speeds, self.places = frame_us, speeds, places
        self.legend = [] if labels is None else [("Labels", GREEN)]
        labels = np.empty(0, LABEL) if labels is None else labels[~labels["ignore"]]
        self._labels = labels[np.argsort(labels["frame"], kind="stable")]
        self._label_frames = self._labels["frame"].copy()

    def draw_labels(self, panel: Panel, number: int) -> None:
        """Inside their edges, so that a box with the same edges does not hide them."""
        start, stop = np.searchsorted(self._label_frames, [number, number + 1])
        panel.outline_all(self._labels[start:stop], GREEN, is_inside=True)

    def draw_objects(self, panel: Panel, shot: Shot) -> None:
        boxes = shot.frame.boxes
        panel.outline_all(boxes[boxes["id"] < 0], RED)
        tracked = boxes[boxes["id"] >= 0]
        tracked = tracked[np.argsort(-tracked["w"] * tracked["h"], kind="stable")]  # the largest get their tags first
        history = join_records([*shot.recent, boxes], BOX)
        ids = history["id"].copy()
        paths = [select_records(history, ids == number) for number in tracked["id"]]
        insides = [panel.zoom.edges(*region) for region in tracked[list("xywh")].tolist()]
        with panel.sparing_small(insides):
            for path in paths:
                self._draw_trail(panel, path)
        outlines = [panel.outline(edges, ink_of(box["id"])) for box, edges in zip(tracked, insides, strict=True)]
        self.places.draw(panel, shot.totals)
        for box, path, edges in zip(tracked, paths, outlines, strict=True):
            panel.tag([f"#{box['id']}   {self._speeds.text(path)}".strip(), f"#{box['id']}"], edges, ink_of(box["id"]))

    def _draw_trail(self, panel: Panel, path: Boxes) -> None:
        """It fades with age."""
        zoom, ink = panel.zoom, ink_of(path["id"][-1])
        points = ((_centres(path) - zoom.region[:2]) * zoom.scale).ravel().tolist()
        ages = (path["frame"][-1] - path["frame"][1:]) * self.frame_us * TRAIL_SHADES // TRAIL_US
        start = 0
        for age, steps in itertools.groupby(ages.clip(max=TRAIL_SHADES - 1).tolist()):
            stop = start + len(list(steps))
            panel.draw.line(points[2 * start : 2 * stop + 2], ink - age, zoom.stroke_px + 1)
            start = stop


def _centres(boxes: Boxes) -> NDArray:
    return np.column_stack([boxes["x"] + boxes["w"] / 2, boxes["y"] + boxes["h"] / 2])
