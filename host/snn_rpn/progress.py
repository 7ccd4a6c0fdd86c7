"""Progress bars, which appear on a terminal once work has taken a second."""

from collections.abc import Iterator

from tqdm import tqdm

from snn_rpn.recording import Recording
from snn_rpn_model.spec.formats import Events

DELAY_S = 1


def chunks_with_progress(recording: Recording) -> Iterator[Events]:
    hidden = recording.is_pipe or None  # a live stream has no end, and its boxes may share the terminal
    with tqdm(desc=recording.name, unit=" events", unit_scale=True, delay=DELAY_S, leave=False, disable=hidden) as bar:
        for chunk in recording.chunks():
            if recording.share_read and not bar.disable:
                bar.total = round((bar.n + len(chunk)) / recording.share_read)
            yield chunk
            bar.update(len(chunk))
