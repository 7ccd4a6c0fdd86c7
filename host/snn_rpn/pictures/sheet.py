"""The page on which panels and captions lie."""

from collections.abc import Iterable

from PIL import Image

from snn_rpn.pictures.lettering import lettering, line_px
from snn_rpn.pictures.palette import BACKDROP, PALETTE
from snn_rpn.pictures.panel import Zoom

Words = Iterable[tuple[str, int]]  # each with its ink


def new_sheet(width: int, height: int) -> Image.Image:
    """Of even sizes, since video keeps colour at half the resolution."""
    sheet = Image.new("P", (width + width % 2, height + height % 2), BACKDROP)
    sheet.putpalette(PALETTE.tobytes())
    return sheet


def caption(sheet: Image.Image, zoom: Zoom, x: int, y: int, words: Words) -> int:
    """Writes in the row that starts at y. Gives the place for more."""
    for text, ink in words:
        tile = lettering(text, zoom.font_px, ink)
        sheet.paste(tile, (x, y + (zoom.row_px - line_px(zoom.font_px)) // 2))
        x += tile.width + zoom.font_px // 2
    return x


def clock(number: int, frame_us: int) -> str:
    """The start of a frame, from that of frame 1."""
    minutes, ms = divmod((number - 1) * frame_us // 1000, 60_000)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{ms / 1000:06.3f}"
