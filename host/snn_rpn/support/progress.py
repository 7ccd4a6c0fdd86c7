"""Progress bars, which appear on a terminal once work has taken a second."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from tqdm import tqdm

from snn_rpn_model.spec.formats import Events

DELAY_S = 1


class BeingRead(Protocol):
    name: str
    is_pipe: bool
    share_read: float | None

    def chunks(self) -> Iterator[Events]: ...


def chunks_with_progress(recording: BeingRead, chunks: Iterable[Events] | None = None) -> Iterator[Events]:
    """Of the recording's own chunks, unless others are given."""
    hidden = recording.is_pipe or None  # a live stream has no end, and its boxes may share the terminal
    with tqdm(desc=recording.name, unit=" events", unit_scale=True, delay=DELAY_S, leave=False, disable=hidden) as bar:
        for chunk in chunks or recording.chunks():
            if recording.share_read and not bar.disable:
                bar.total = round((bar.n + len(chunk)) / recording.share_read)
            yield chunk
            bar.update(len(chunk))
