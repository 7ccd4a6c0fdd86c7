"""One recording through one back end, with the boxes in the recording's own pixels."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import numpy as np

from snn_rpn.backends import BackendFactory
from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.detector import Detector
from snn_rpn.recordings.reading import Reading
from snn_rpn.support.errors import describe
from snn_rpn.support.progress import chunks_with_progress
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Boxes, Events

Stats = dict[str, int]
Outcome = tuple[Boxes, Stats] | str  # or what went wrong


@dataclass(frozen=True)
class DetectionJob:
    choice: ConfigChoice
    reading: Reading
    backend: str | BackendFactory
    origin_us: int | None

    def run(
        self,
        path: Path,
        write: Callable[[Boxes], None],
        shows_progress: bool = True,
        stop: Event | None = None,
    ) -> Stats:
        """Writes a pipe's boxes frame by frame, and a file's only once it has been read without an error."""
        recording, config = self.choice.open(path, self.reading, stop)
        with Detector.of_recording(recording, config, self.backend, self.origin_us) as detector:
            chunks = recording.whole_chunks()
            chunks = chunks_with_progress(recording, chunks) if shows_progress else chunks
            for boxes in _boxes(detector, chunks, recording.is_pipe):
                write(boxes)
            stats = detector.stats
        both = {name: number + stats.get(name, 0) for name, number in recording.counts.items()}
        return stats | both | {"events": recording.counts["events"]}

    def run_all(self, paths: list[Path], jobs: int) -> Generator[tuple[Path, Outcome], None, None]:
        """In the order in which they finish. Closing the generator stops the rest.

        Threads are enough, since the decoders and the model release the GIL.
        """
        stop, threads = Event(), ThreadPoolExecutor(jobs)
        try:
            for finished in as_completed(threads.submit(self._attempt, path, stop) for path in paths):
                yield finished.result()
        finally:
            stop.set()
            threads.shutdown(cancel_futures=True)

    def _attempt(self, path: Path, stop: Event) -> tuple[Path, Outcome]:
        parts: list[Boxes] = []
        try:
            stats = self.run(path, parts.append, shows_progress=False, stop=stop)
        except (UserError, OSError) as error:
            return path, describe(error)
        return path, (np.concatenate(parts), stats)


def _boxes(detector: Detector, chunks: Iterable[Events], is_live: bool) -> Iterator[Boxes]:
    if is_live:
        yield from map(detector.feed, chunks)
        yield detector.flush()
    else:
        yield np.concatenate([detector.feed_all(chunks), detector.flush()])
