"""Films and pictures of a recording: its objects, or each step that leads to them."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from snn_rpn.counting import Counter
from snn_rpn.counting.ground import ground_of
from snn_rpn.counting.places import Shapes
from snn_rpn.frames import Frames, Source
from snn_rpn.frames.given import checked_boxes
from snn_rpn.output import whole_file
from snn_rpn.pictures.explainer import Explainer
from snn_rpn.pictures.insight import explained
from snn_rpn.pictures.overlay import Overlay
from snn_rpn.pictures.painter import Painter
from snn_rpn.pictures.places import Places
from snn_rpn.pictures.shots import Shot, shots_of, with_counts, with_gaps
from snn_rpn.pictures.speeds import Speeds
from snn_rpn.support.counting import FORGET_S
from snn_rpn.support.interrupts import safe_interrupts
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import BOX, Boxes, Labels

__all__ = ["draw_frame", "draw_frames", "render"]


@safe_interrupts()
def render(
    chunks: Source,
    config: Config,
    path: Path | str,
    labels: Labels | None = None,
    origin_us: int | None = None,
    frame: int | None = None,
    **options: Any,
) -> None:
    """Writes MP4, GIF or PNG, by the suffix. A PNG shows `frame`, or else the one with the most area in boxes.

    `chunks` may also be a recording, or one array of events. The options are those of `draw_frames`.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".mp4", ".gif", ".png"):
        raise UserError(f"{path} must end in .mp4, .gif or .png")
    if frame is not None and suffix != ".png":
        raise UserError("only a .png shows one frame; for a part of a film, give --start and --stop")
    with whole_file(path) as draft:
        painter, shots = _prepare(chunks, config, labels=labels, origin_us=origin_us, **options)
        if suffix == ".png":
            painter.paint(_chosen(shots, frame)).save(draft, "PNG")
        else:
            from snn_rpn.pictures.film import write_film

            write_film(map(painter.paint, shots), draft, config.frame_us)


@safe_interrupts()
def draw_frame(source: Source, config: Config, frame: int | None = None, **options: Any) -> Image.Image:
    """That frame, or else the one with the most area in boxes, as `draw_frames` gives it. A notebook shows it."""
    painter, shots = _prepare(source, config, **options)
    return _image(painter, _chosen(shots, frame))


def draw_frames(source: Source, config: Config, **options: Any) -> Iterator[Image.Image]:
    """Each frame of the film as an RGB image, with its number in `info["frame"]`.

    The options are `boxes` to draw in place of the network's, `labels`, `explain` and `origin_us`, and as for a
    `Counter`: `lines`, `zones`, `scale`, `ground`, `anchor`, `margin_px` and `forget_s`.
    """
    painter, shots = _prepare(source, config, **options)
    return (_image(painter, shot) for shot in shots)


def _prepare(
    source: Source,
    config: Config,
    *,
    boxes: Boxes | None = None,
    labels: Labels | None = None,
    explain: bool = False,
    origin_us: int | None = None,
    lines: Shapes = (),
    zones: Shapes = (),
    scale: float | None = None,
    ground: ArrayLike | None = None,
    anchor: str = "centre",
    margin_px: float | None = None,
    forget_s: float = FORGET_S,
) -> tuple[Painter | Explainer, Iterator[Shot]]:
    counter = None
    lines, zones = (shapes if isinstance(shapes, Mapping) else list(shapes) for shapes in (lines, zones))
    if lines or zones:
        counter = Counter(lines, zones, frame_ms=config.frame_ms, anchor=anchor, margin_px=margin_px, forget_s=forget_s)
    boxes = None if boxes is None else checked_boxes(boxes)
    has_velocities = boxes is None or bool(boxes["vx"].any() or boxes["vy"].any())
    speeds = Speeds(config.frame_us, ground_of(scale, ground), has_velocities)
    overlay = Overlay(config.frame_us, labels, speeds, Places(counter))
    # To explain, the network runs here, a frame at a time.
    frames = Frames(source, config, np.empty(0, BOX) if explain and boxes is None else boxes, origin_us)
    view, shown = frames.stream.view, with_gaps(frames.with_anything())
    pairs = explained(shown, frames.stream) if explain else ((frame, None) for frame in shown)
    if explain and boxes is None:
        pairs = ((frame._replace(boxes=insight.boxes), insight) for frame, insight in pairs if insight)
    shots = shots_of(pairs, config.frame_us)
    painter = Explainer(view, frames.stream.config, overlay) if explain else Painter(view.region, overlay)
    return painter, with_counts(shots, counter) if counter else shots


def _image(painter: Painter | Explainer, shot: Shot) -> Image.Image:
    image = painter.paint(shot).convert("RGB")
    image.info["frame"] = shot.frame.number
    return image


def _chosen(shots: Iterable[Shot], number: int | None) -> Shot:
    if number is None:
        return max(shots, key=_interest)
    for shot in shots:
        if shot.frame.number >= number:
            break
    if shot.frame.number != number:
        which = "next" if shot.frame.number > number else "last"
        raise UserError(f"frame {number} holds no events; the {which} is {shot.frame.number}")
    return shot


def _interest(shot: Shot) -> tuple[int, int]:
    _, events, boxes = shot.frame
    return np.dot(boxes["w"].astype(np.int64), boxes["h"]) if len(boxes) else 0, len(events)
