"""Four panels, one for each step from events to boxes. The upper two are the paper's Figure 1."""

import itertools

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from snn_rpn.pictures.insight import Insight
from snn_rpn.pictures.lettering import lettering
from snn_rpn.pictures.overlay import Overlay, events_panel
from snn_rpn.pictures.palette import BACKDROP, BLUE, CREAM, GREY, HEAT, HEAT_STEPS, RED, WHITE, ink_of
from snn_rpn.pictures.panel import Panel, Zoom
from snn_rpn.pictures.sheet import caption, clock, new_sheet
from snn_rpn.pictures.shots import Shot
from snn_rpn.recordings.view import View
from snn_rpn_model.spec.clustering import REJECTIONS
from snn_rpn_model.spec.config import Config

LEAST_PANEL_PX = 600
LEAST_CAPTION_PX = 560
HEAT_HZ = (0.3, 30)  # the ends of the background's scale, which is logarithmic
MOST_TAGS = 12  # noise can make hundreds of candidates
HATCH_PX = 8
SPIKE, FIRED = WHITE - 1, BLUE - 4
TITLES = ("Events and objects", "Denoised spikes", "Background", "Neurons that fired")


class Explainer:
    def __init__(self, view: View, config: Config, overlay: Overlay) -> None:
        self.zoom, self._config, self._overlay = Zoom(view.region, LEAST_PANEL_PX), config, overlay
        # For each row and each column of the region: the network's pixel, and the neuron whose cell holds it.
        self._pixels = [np.arange(side) // view.binning for side in (view.region[3], view.region[2])]
        self._cells = [
            np.maximum(pixels - axis.margin, 0) // axis.stride
            for pixels, axis in zip(self._pixels, (config.y, config.x), strict=True)
        ]
        self._masks = [self.zoom.edges(*mask) for mask in view.masks]
        self._hatching = self._hatch()
        (width, height), row_px, axis_px = self.zoom.size, self.zoom.row_px, 3 * self.zoom.font_px + 2
        across, down = axis_px + max(width, LEAST_CAPTION_PX) + row_px, height + 2 * row_px
        self.corners = [(axis_px + column * across, 2 * row_px + row * down) for row in (0, 1) for column in (0, 1)]
        self._blank = new_sheet(2 * across, 2 * down + (2 + overlay.places.rows) * row_px)
        self._draw_fixed_parts()

    def paint(self, shot: Shot) -> Image.Image:
        number, insight, zoom = shot.frame.number, shot.insight, self.zoom
        assert insight is not None
        is_spike = np.zeros((self._config.height, self._config.width), bool)
        is_spike[insight.spikes.y, insight.spikes.x] = True
        is_spike = _spread(is_spike, self._pixels)
        panels = objects, spikes, _, neurons = (
            events_panel(zoom, shot.frame.events),
            Panel(zoom, is_spike * np.uint8(SPIKE)),
            Panel(zoom, _spread(self._heat(insight), self._cells)),
            Panel(zoom, np.where(is_spike, np.uint8(GREY), _spread(self._fired(insight), self._cells))),
        )
        for panel in panels if self._masks else ():
            panel.image.paste(GREY - 3, mask=self._hatching)
            for edges in self._masks:
                panel.outline(edges, GREY, 1, is_inside=True)
        self._overlay.draw_objects(objects, shot)
        self._overlay.draw_labels(spikes, number)
        spikes.outline_all(insight.boxes, RED)
        for region in insight.boxes[list("xywh")].tolist():
            neurons.outline(zoom.edges(*region), WHITE, 1)
        self._draw_rejected(neurons, insight.rejected)
        sheet = self._blank.copy()
        for panel, corner in zip(panels, self.corners, strict=True):
            sheet.paste(panel.image, corner)
        self._write_captions(sheet, shot, insight)
        self._overlay.places.write_rows(sheet, zoom, self.corners[0][0], shot.totals)
        return sheet

    def _heat(self, insight: Insight) -> NDArray[np.uint8]:
        if insight.background_hz is None:
            return np.full((self._config.y.neurons, self._config.x.neurons), BACKDROP, np.uint8)
        return (HEAT + np.searchsorted(np.geomspace(*HEAT_HZ, HEAT_STEPS - 1), insight.background_hz)).astype(np.uint8)

    def _fired(self, insight: Insight) -> NDArray[np.uint8]:
        cells = np.full((self._config.y.neurons, self._config.x.neurons), BACKDROP, np.uint8)
        cells[insight.fired["row"], insight.fired["column"]] = FIRED
        return cells

    def _draw_rejected(self, panel: Panel, rejected: NDArray[np.void]) -> None:
        largest_first = rejected[np.argsort(-rejected["w"] * rejected["h"], kind="stable")]
        rows = largest_first[["reason", *"xywh"]].tolist()
        outlines = [(reason, panel.outline(self.zoom.edges(*region), _ink(reason))) for reason, *region in rows]
        for reason, edges in outlines[:MOST_TAGS]:
            panel.tag([REJECTIONS[reason].name], edges, _ink(reason), is_filled=False)

    def _write_captions(self, sheet: Image.Image, shot: Shot, insight: Insight) -> None:
        zoom, (number, events, _) = self.zoom, shot.frame
        steps = f"{len(events):,} events, {len(insight.spikes.places):,} spikes, {len(insight.fired):,} neurons fired"
        words = [(clock(number, self._config.frame_us), WHITE), (f"frame {number}", WHITE), (steps, GREY)]
        caption(sheet, zoom, self.corners[0][0], 0, [*words, (f"{len(insight.boxes)} in view", GREY)])
        reasons, counts = np.unique(insight.rejected["reason"], return_counts=True)
        words = [
            (f"{REJECTIONS[reason].name} {count}", _ink(reason)) for reason, count in zip(reasons, counts, strict=True)
        ]
        x, y = self.corners[3][0], self.corners[3][1] + zoom.size[1] + zoom.row_px - 2
        caption(sheet, zoom, x, y, [("Rejected:" if words else "Nothing rejected", GREY), *words])
        if insight.background_hz is not None:
            usual, most = np.median(insight.background_hz), insight.background_hz.max()
            caption(sheet, zoom, self.corners[2][0], y, [(f"Median {usual:.1f} Hz a pixel, at most {most:.1f}", GREY)])

    def _draw_fixed_parts(self) -> None:
        zoom, sheet = self.zoom, self._blank
        legends = (
            [("ON", CREAM), ("OFF", BLUE), *([("Masks are hatched", GREY)] if self._masks else [])],
            [("Boxes", RED), *self._overlay.legend],
            [(f"{HEAT_HZ[0]} Hz" if self._config.adapts else "This configuration learns none", GREY)],
            [("Their cells", BLUE), ("Spikes", GREY), ("Boxes in white", GREY)],
        )
        ends = []
        for (x, y), title, legend in zip(self.corners, TITLES, legends, strict=True):
            ends.append(caption(sheet, zoom, x, y - zoom.row_px, [(title, WHITE), *legend]))
            self._draw_axes(x, y)
        if self._config.adapts:
            scale = Image.fromarray(np.arange(HEAT, HEAT + HEAT_STEPS, dtype=np.uint8)[None])
            scale, y = (
                scale.resize((4 * HEAT_STEPS, zoom.font_px), Image.Resampling.NEAREST),
                self.corners[2][1] - zoom.row_px,
            )
            sheet.paste(scale, (ends[2], y + (zoom.row_px - zoom.font_px) // 2))
            caption(sheet, zoom, ends[2] + scale.width, y, [(f"{HEAT_HZ[1]} Hz", GREY)])

    def _draw_axes(self, left: int, top: int) -> None:
        """In the sensor's pixels, as `--mask` and `--line` take them."""
        zoom, draw = self.zoom, ImageDraw.Draw(self._blank)
        (x, y, w, h), bottom = zoom.region, top + zoom.size[1]
        steps = (step * 10**power for power in itertools.count() for step in (1, 2, 5))
        step = next(step for step in steps if step * zoom.scale >= 4 * zoom.font_px)
        for value in range(x + -x % step, x + w, step):
            tile, at = lettering(str(value), zoom.font_px, GREY), left + zoom.point(value, y)[0]
            self._blank.paste(tile, (at - tile.width // 2, bottom + 4))
            draw.line((at, bottom, at, bottom + 4), GREY)
        for value in range(y + -y % step, y + h, step):
            tile, at = lettering(str(value), zoom.font_px, GREY), top + zoom.point(x, value)[1]
            self._blank.paste(tile, (left - 4 - tile.width, at - tile.height // 2))
            draw.line((left - 5, at, left, at), GREY)
        draw.rectangle((left - 1, top - 1, left + zoom.size[0], bottom), outline=GREY - 2)

    def _hatch(self) -> Image.Image:
        rows, columns = np.ogrid[: self.zoom.size[1], : self.zoom.size[0]]
        is_masked = np.zeros(self.zoom.size[::-1], bool)
        for left, top, right, bottom in np.maximum(self._masks, 0):
            is_masked[top:bottom, left:right] = True
        return Image.fromarray(is_masked & ((rows + columns) % HATCH_PX == 0))


def _spread(values: NDArray, places: list[NDArray]) -> NDArray:
    return values.take(places[1], axis=1).take(places[0], axis=0)


def _ink(reason: int) -> int:
    return ink_of(reason - 1)  # the first rules are not drawn
