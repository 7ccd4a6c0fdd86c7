"""A recording in any format, as chunks of sane events."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from snn_rpn.events import as_events
from snn_rpn_model.spec.formats import Events


class Recording:
    def __init__(self, path: Path) -> None:
        with np.load(path) as clip:
            self._events, self.width, self.height = as_events(clip["events"]), int(clip["width"]), int(clip["height"])

    def origin_us(self, frame_us: int) -> int:
        return int(self._events["t"][0]) // frame_us * frame_us

    def chunks(self) -> Iterator[Events]:
        yield self._events

    def read(self) -> Events:
        return self._events


def open_recording(path: Path | str, **options: Any) -> Recording:
    return Recording(Path(path))
