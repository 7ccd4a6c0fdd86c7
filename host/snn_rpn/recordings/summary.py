"""What a recording holds."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.recording import Recording
from snn_rpn.recordings.survey import Survey
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.formats import Events


def summarise(recording: Recording, chunks: Iterable[Events]) -> dict[str, Any]:
    """`events` counts all that were read. The other figures are of those that were neither dropped nor excluded."""
    by_pixel, on_events = np.zeros((recording.height, recording.width), np.int64), 0
    survey = Survey(recording.view)
    start_us, end_us = None, 0
    for chunk in chunks:
        start_us, end_us = int(chunk["t"][0]) if start_us is None else start_us, int(chunk["t"][-1])
        on_events += _count(chunk, by_pixel)
        survey.feed(chunk)
    duration_us = end_us - (start_us or 0)
    y, x = map(int, np.unravel_index(by_pixel.argmax(), by_pixel.shape))

    def rate_hz(events: int) -> int | None:
        return round(int(events) * 1e6 / duration_us) if duration_us else None

    return {
        "format": recording.format,
        "width": recording.width,
        "height": recording.height,
        "events": recording.counts["events"],
        "on_events": on_events,
        "start_us": start_us,
        "duration_us": duration_us,
        "rate_hz": rate_hz(by_pixel.sum()),
        "busiest_pixel": {"x": x, "y": y, "rate_hz": rate_hz(by_pixel[y, x])} if duration_us else None,
        **survey.finish(by_pixel, duration_us),
        **recording.counts,
        "warnings": recording.warnings,
    }


@njit(cache=True, nogil=True)
def _count(events: Events, by_pixel: NDArray) -> int:
    """Gives the number of ON events."""
    on_events = 0
    for event in events:
        by_pixel[event.y, event.x] += 1
        on_events += event.p > 0
    return on_events
