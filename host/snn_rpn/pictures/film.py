"""Pictures as MP4 (H.264 in 4:2:0, which ordinary players take) or GIF, encoded as they come."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

from snn_rpn.pictures.palette import PALETTE

SHORTEST_FRAME_US = 20_000  # shorter frames play in slow motion; viewers refuse a faster GIF
GIF_PALETTE = np.pad(np.insert(PALETTE, 0, 255, axis=1), ((0, 256 - len(PALETTE)), (0, 0)))  # as ARGB
# BT.601 in the limited range: a table from palette index to value, for each of Y, U and V.
_YUV = PALETTE / 255 @ np.array([[65.5, -37.8, 112], [128.6, -74.2, -93.8], [25, 112, -18.2]]) + (16, 128, 128)
YUV_TABLES = [bytes(plane).ljust(256, b"\0") for plane in _YUV.round().astype(np.uint8).T.copy()]
BT601 = 6  # FFmpeg's number


def write_film(pictures: Iterator[Image.Image], path: Path, frame_us: int) -> None:
    is_gif = path.suffix.lower() == ".gif"
    rate = Fraction(10**6, max(frame_us, SHORTEST_FRAME_US)).limit_denominator(1000)
    first = next(pictures)
    with av.open(str(path), "w", options={} if is_gif else {"movflags": "+faststart"}) as container:
        if is_gif:
            stream = container.add_stream("gif", rate, pix_fmt="pal8")
        else:
            stream = container.add_stream("libx264", rate, {"preset": "ultrafast", "crf": "23"}, pix_fmt="yuv420p")
            stream.codec_context.colorspace = BT601
        stream.width, stream.height = first.size
        for picture in itertools.chain([first], pictures):
            indices = np.asarray(picture)
            container.mux(stream.encode(_gif_frame(indices) if is_gif else _yuv_frame(indices)))
        container.mux(stream.encode())


def _gif_frame(indices: np.ndarray) -> av.VideoFrame:
    return av.VideoFrame.from_ndarray((indices, GIF_PALETTE), "pal8")  # type: ignore[arg-type]


def _yuv_frame(indices: np.ndarray) -> av.VideoFrame:
    """By table, which is several times faster than through RGB."""
    halved = indices[::2, ::2].tobytes()
    planes = b"".join(map(bytes.translate, (indices.tobytes(), halved, halved), YUV_TABLES))
    return av.VideoFrame.from_ndarray(np.frombuffer(planes, np.uint8).reshape(-1, indices.shape[1]), "yuv420p")
