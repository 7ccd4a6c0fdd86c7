"""What a recording holds."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn.recordings.recording import Recording
from snn_rpn_model.spec.formats import Events


def summarise(recording: Recording, chunks: Iterable[Events]) -> dict[str, Any]:
    """`events` counts all that were read. The other figures are of those that were neither dropped nor excluded."""
    counts = np.zeros((recording.height, recording.width, 2), np.int64)
    start_us, end_us = None, 0
    for chunk in chunks:
        start_us, end_us = int(chunk["t"][0]) if start_us is None else start_us, int(chunk["t"][-1])
        _count(chunk, counts)
    duration_us = end_us - (start_us or 0)
    by_pixel = counts.sum(axis=2)
    y, x = map(int, np.unravel_index(by_pixel.argmax(), by_pixel.shape))

    def rate_hz(events: int) -> int | None:
        return round(int(events) * 1e6 / duration_us) if duration_us else None

    return {
        "format": recording.format,
        "width": recording.width,
        "height": recording.height,
        "events": recording.counts["events"],
        "on_events": int(counts[..., 1].sum()),
        "start_us": start_us,
        "duration_us": duration_us,
        "rate_hz": rate_hz(by_pixel.sum()),
        "busiest_pixel": {"x": x, "y": y, "rate_hz": rate_hz(by_pixel[y, x])} if duration_us else None,
        **recording.counts,
        "warnings": recording.warnings,
    }


@njit(cache=True, nogil=True)
def _count(events: Events, counts: NDArray) -> None:
    for event in events:
        counts[event.y, event.x, min(event.p, 1)] += 1
