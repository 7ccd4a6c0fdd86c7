"""Text as small pictures. Glyphs are kept, since setting a line afresh takes longer than the rest of a frame."""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from snn_rpn.pictures.palette import SHADES


def line_px(font_px: int) -> int:
    return font_px * 4 // 3


@lru_cache(1024)
def lettering(text: str, font_px: int, ink: int, is_tag: bool = False) -> Image.Image:
    """In the ink on the backdrop or, as a tag, the other way round."""
    cover = np.hstack([_glyph(character, font_px) for character in f" {text} "])
    return Image.fromarray(ink - (cover if is_tag else SHADES - 1 - cover))


@cache
def _glyph(character: str, font_px: int) -> NDArray[np.uint8]:
    """How much of each pixel it covers, in shades."""
    font, height = ImageFont.load_default(font_px), line_px(font_px)
    width = round(font.getlength(character)) + (character == " ")  # the font's space is too narrow to part words
    glyph = Image.new("L", (width, height))
    ImageDraw.Draw(glyph).text((0, (height - font_px) // 2 - 1), character, 255, font)
    return np.asarray(glyph) // np.uint8(256 // SHADES)
