"""Input events beside the denoised spikes and their boxes: the paper's Figure 1."""

import itertools
from collections.abc import Iterable
from pathlib import Path

from snn_rpn.output import whole_file
from snn_rpn.pictures.frames import Frame, frames_of
from snn_rpn.pictures.painter import Painter
from snn_rpn.support.interrupts import safe_interrupts
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Events, Labels


@safe_interrupts()
def render(
    chunks: Iterable[Events],
    config: Config,
    path: Path | str,
    labels: Labels | None = None,
    origin_us: int | None = None,
    frame: int | None = None,
) -> None:
    """Writes MP4, GIF or PNG, by the suffix. A PNG shows `frame`, or else the one with the most area in boxes."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".mp4", ".gif", ".png"):
        raise UserError(f"{path} must end in .mp4, .gif or .png")
    if frame is not None and suffix != ".png":
        raise UserError("only a .png shows one frame; for a part of a film, give --start and --stop")
    painter = Painter(config, labels)
    frames = frames_of(chunks, config, origin_us)
    with whole_file(path) as draft:
        if suffix == ".png":
            painter.paint(max(frames, key=_interest) if frame is None else _numbered(frames, frame)).save(draft, "PNG")
        else:
            from snn_rpn.pictures.film import write_film

            write_film(map(painter.paint, frames), draft, config.frame_us)


def _interest(frame: Frame) -> tuple[int, int]:
    return (frame.boxes["w"] * frame.boxes["h"]).sum(), len(frame.events)


def _numbered(frames: Iterable[Frame], number: int) -> Frame:
    for frame in itertools.takewhile(lambda frame: frame.number <= number, frames):
        if frame.number == number:
            return frame
    raise UserError(f"frame {number} holds no events")
