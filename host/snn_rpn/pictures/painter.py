"""One panel: the events and the objects."""

from PIL import Image

from snn_rpn.pictures.overlay import Overlay, events_panel
from snn_rpn.pictures.palette import GREY, MARGIN, WHITE
from snn_rpn.pictures.panel import Zoom
from snn_rpn.pictures.sheet import caption, clock, new_sheet
from snn_rpn.pictures.shots import Shot
from snn_rpn_model.spec.view import Region

LEAST_PANEL_PX = 640
LEAST_CAPTION_PX = 420


class Painter:
    def __init__(self, region: Region, overlay: Overlay) -> None:
        self.zoom, self._overlay = Zoom(region, LEAST_PANEL_PX), overlay
        (width, height), row_px = self.zoom.size, self.zoom.row_px
        self._blank = new_sheet(max(width, LEAST_CAPTION_PX), row_px + height + row_px * overlay.places.rows)
        self._blank.paste(MARGIN, (0, row_px - 1, self._blank.width, row_px + height + 1))
        self.corner = ((self._blank.width - width) // 4 * 2, row_px)

    def paint(self, shot: Shot) -> Image.Image:
        number, events, boxes = shot.frame
        panel = events_panel(self.zoom, events, boxes)
        self._overlay.draw_labels(panel, number)
        self._overlay.draw_objects(panel, shot)
        sheet = self._blank.copy()
        sheet.paste(panel.image, self.corner)
        words = [
            (clock(number, self._overlay.frame_us), WHITE),
            (f"frame {number}", GREY),
            (f"{len(boxes)} in view", WHITE),
        ]
        caption(sheet, self.zoom, 4, 0, words + self._overlay.legend)
        self._overlay.places.write_rows(sheet, self.zoom, 4, shot.totals)
        return sheet
