"""Draws a frame in a handful of indexed colours, which suits PNG, GIF and a video encoder alike."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from snn_rpn.pictures.frames import Frame
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import LABEL, Labels

BACKGROUND, OFF, ON, SPIKE, BOX, TRUTH, MARGIN, TEXT = range(8)
PALETTE = np.array(
    [
        (16, 18, 24),
        (60, 130, 255),
        (255, 240, 200),
        (215, 215, 215),
        (255, 50, 50),
        (0, 220, 150),
        (48, 52, 62),
        (240, 240, 240),
    ],
    np.uint8,
)
LEAST_PANEL_PX = 480  # a small sensor is enlarged until its longer side reaches this
LEAST_CAPTION_PX = 320
CAPTION_PX, FONT_PX, GAP_PX, LINE_PX = 24, 14, 8, 2


class Painter:
    def __init__(self, config: Config, labels: Labels | None) -> None:
        self._config = config
        self._labels = np.sort(labels, order="frame") if labels is not None else np.empty(0, LABEL)
        self._label_frames = self._labels["frame"].copy()
        self._scale = -(-LEAST_PANEL_PX // max(config.width, config.height))
        self._panel_size = (config.width * self._scale, config.height * self._scale)
        # Even sizes, since video keeps colour at half the resolution.
        width, height = (side + side % 2 for side in self._panel_size)
        self._right_x = max(width, LEAST_CAPTION_PX) + GAP_PX
        self._blank = Image.new("P", (2 * self._right_x - GAP_PX, CAPTION_PX + height), MARGIN)
        self._blank.putpalette(PALETTE.tobytes())
        _write(self._blank, 0, "Input events", TEXT)
        x = _write(self._blank, _write(self._blank, self._right_x, "Denoised spikes", TEXT), "Boxes", BOX)
        if labels is not None:
            _write(self._blank, x, "Labels", TRUTH)

    def paint(self, frame: Frame) -> Image.Image:
        left, right = np.full((2, self._config.height, self._config.width), BACKGROUND, np.uint8)
        left[frame.events["y"], frame.events["x"]] = OFF + np.minimum(frame.events["p"], 1)
        right[frame.spikes.y, frame.spikes.x] = SPIKE
        left_panel, right_panel = (
            Image.fromarray(pixels).resize(self._panel_size, Image.Resampling.NEAREST) for pixels in (left, right)
        )
        labels = self._labels[slice(*np.searchsorted(self._label_frames, [frame.number, frame.number + 1]))]
        self._outline(right_panel, labels[~labels["ignore"]], TRUTH)
        self._outline(right_panel, frame.boxes, BOX)
        picture = self._blank.copy()
        picture.paste(left_panel, (0, CAPTION_PX))
        picture.paste(right_panel, (self._right_x, CAPTION_PX))
        seconds = (frame.number - 1) * self._config.frame_us / 1e6
        _write(picture, 8 * FONT_PX, f"frame {frame.number}   {seconds:.3f} s", TEXT)
        return picture

    def _outline(self, panel: Image.Image, boxes: np.ndarray, colour: int) -> None:
        draw = ImageDraw.Draw(panel)
        for x, y, w, h in boxes[list("xywh")].tolist():
            left, top, right, bottom = (round(edge * self._scale) for edge in (x, y, x + w, y + h))
            draw.rectangle((left, top, max(left, right - 1), max(top, bottom - 1)), outline=colour, width=LINE_PX)


def _write(picture: Image.Image, x: int, text: str, colour: int) -> int:
    """Gives the place for the next text."""
    x += GAP_PX
    for glyph in map(_glyph, text):
        picture.paste(colour, (x, 0), glyph)
        x += glyph.width
    return x + GAP_PX


@cache
def _glyph(character: str) -> Image.Image:
    """Kept, since setting a caption afresh takes longer than the rest of a frame."""
    font = ImageFont.load_default(FONT_PX)
    glyph = Image.new("1", (round(font.getlength(character, "1")), CAPTION_PX))
    ImageDraw.Draw(glyph).text((0, (CAPTION_PX - FONT_PX) // 2 - 1), character, 1, font)
    return glyph
