"""A recording in any format, as chunks of sane events."""

import itertools
import logging
import os
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import replace
from io import BufferedRandom, BufferedReader
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event
from typing import Any, cast

import numpy as np

from snn_rpn.events import default_origin_us, join
from snn_rpn.events.sanitiser import Sanitiser
from snn_rpn.events.time_unit import known_in_us
from snn_rpn.recordings.readers import open_source
from snn_rpn.recordings.readers.source import CHUNK_EVENTS, Request, Source
from snn_rpn.recordings.reading import Reading
from snn_rpn.recordings.sensor_size import SensorSize, true_size
from snn_rpn.recordings.view import EXCLUDED, View
from snn_rpn.support.errors import naming
from snn_rpn.support.progress import chunks_with_progress
from snn_rpn_model.pipeline import run_stages
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, Events
from snn_rpn_model.spec.view import ViewOptions, overlaid

STANDARD_INPUT = Path("-")
PEEK_BYTES = 1 << 16

log = logging.getLogger(__name__)


class Recording:
    """`width` and `height` are those of the events that it gives. Its warnings go to `logging`, each once.

    `default_sensor` is the size to assume where neither `reading` nor the file has one. Another thread may set
    `stop`, and then reading raises `CancelledError`. A file's recording may be read in a forked process, or pickled.
    """

    def __init__(
        self, path: Path, reading: Reading, default_sensor: tuple[int, int] | None = None, stop: Event | None = None
    ) -> None:
        self.name = "standard input" if path == STANDARD_INPUT else str(path)
        self.is_pipe = path == STANDARD_INPUT or path.is_fifo() or path.is_char_device()
        self.warnings: list[str] = []
        self.counts: dict[str, int] = {}  # of the latest pass: the sanitiser's, and `excluded` by the options
        self.share_read: float | None = None
        self._path, self._reading, self._stop = path, reading, stop
        self._process = os.getpid()  # that opened the file
        self._raw_chunks: Iterator[Events] | None = self._open()
        with naming(self.name):
            next(self._raw_chunks)
            sensor = self._settle_sensor(default_sensor)
            self.view = View.of(reading.view_of(sensor))
        # Some formats count from the right or from the bottom.
        stored = ViewOptions(flip_x=self._source.x_from_right, flip_y=self._source.y_from_bottom)
        self._upright, self._wrap_us = View.of(stored.view_of(sensor)), self._source.wrap_us
        self.format = self._source.format
        self.width, self.height = self.view.size
        self._first_us: int | None = None
        self._started: Iterator[Events] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | dict.fromkeys(("_source", "_raw_chunks", "_started", "_stop"))

    def fit(self, config: Config) -> Config:
        """The configuration at this sensor's size, with the recording's options over any view of its own."""
        stored, sensor = config.view_parameters, self.view.sensor
        if stored and config.sensor_size != sensor:
            raise UserError(
                "the configuration's view is of a {}x{} sensor, ".format(*config.sensor_size)
                + f"but {self.name} has {sensor[0]}x{sensor[1]} pixels; if that is wrong, open it with `sensor`"
            )
        return replace(config, sensor=sensor, **overlaid(stored, self._reading.view_parameters))

    def origin_us(self, frame_us: int) -> int:
        """Where frame 1 starts by default. A time range, a region or a mask does not move it."""
        self._forget_inherited_file()
        if self._first_us is None and self._started is None:
            chunks = self._one_pass()
            self._started = itertools.chain(list(itertools.islice(chunks, 1)), chunks)
        return default_origin_us(self._first_us or 0, frame_us)

    def chunks(self) -> Iterator[Events]:
        """From the start, each time."""
        return self._seen_chunks(self.view.apply)

    def sensor_chunks(self) -> Iterator[Events]:
        """The same events, but in the pixels of the whole flipped sensor, where `view.restore` puts boxes."""
        return self._seen_chunks(self.view.select)

    def whole_chunks(self) -> Iterator[Events]:
        """The events from the start time to the stop time before any view, for a configuration from `fit`."""
        self._forget_inherited_file()
        chunks, self._started = self._started or self._one_pass(), None
        return chunks

    def read(self) -> Events:
        return known_in_us(join(self.chunks()))

    def _warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            log.warning("%s: %s", self.name, message)

    def _open(self) -> Iterator[Events]:
        """Stops once after the header, with an empty chunk, so that the files close with the generator."""
        with ExitStack() as resources:
            if self._path == STANDARD_INPUT:
                file = sys.stdin.buffer
            else:
                file = resources.enter_context(self._path.open("rb", buffering=PEEK_BYTES))
            path = None if self.is_pipe else self._path
            options = (self._reading.time_unit, self._reading.columns)
            request = Request(cast(BufferedReader, file), path, *options, self._warn, resources)
            self._source: Source = open_source(
                replace(request, camera=self._reading.camera, metavision_clock=self._reading.metavision_clock)
            )
            yield join([])
            count, file_bytes = 0, path.stat().st_size if path else 0
            for chunk in self._source.chunks:
                count += len(chunk)
                if self._source.length:
                    self.share_read = count / self._source.length
                elif file_bytes:
                    self.share_read = file.tell() / file_bytes
                yield chunk

    def _take_raw_chunks(self) -> Iterator[Events]:
        if self._raw_chunks is None and self.is_pipe:
            raise UserError("a pipe can be read only once")
        chunks, self._raw_chunks = self._raw_chunks or self._open(), None
        for chunk in chunks:
            if self._stop and self._stop.is_set():
                raise CancelledError
            yield chunk

    def _settle_sensor(self, default: tuple[int, int] | None) -> tuple[int, int]:
        reading, source = self._reading, self._source
        given, stated = reading.sensor, None if source.possible_sizes and not self.is_pipe else source.size
        if given and stated and given != stated:
            self._warn("the file says {}x{}, but the sensor is taken to be {}x{}".format(*stated, *given))
        if sensor := given or stated or default:
            return sensor
        if self.is_pipe:
            raise UserError("the stream does not state the sensor's size; give --sensor WxH")
        if not (extent := self._measure_sensor()):
            return source.size or (1, 1)
        sensor = true_size(extent, source.possible_sizes, source.size)
        if not sensor and (source.x_from_right or source.y_from_bottom or reading.flip_x or reading.flip_y):
            raise UserError("mirroring needs the sensor's true size, which the file does not state; give --sensor WxH")
        width, height = sensor or extent
        if (width, height) != source.size:
            self._warn(f"the file does not state the sensor's size; the events suggest {width}x{height} (see --sensor)")
        return width, height

    def _measure_sensor(self) -> tuple[int, int] | None:
        """Takes a pass of its own. Events that were slow to decode are kept on disk for the next."""
        size, spool = SensorSize(), TemporaryFile() if self._source.is_slow else None  # noqa: SIM115
        if self._source.pixels and not spool:
            self._source = replace(self._source, chunks=self._source.pixels)

        def take(chunk: Events) -> None:
            size.feed(chunk["x"], chunk["y"])
            if spool:
                spool.write(chunk.view(np.uint8).data)

        run_stages(chunks_with_progress(self, self._take_raw_chunks()), [take])
        if spool:
            spool.flush()  # or a forked process would write the rest again
        self._raw_chunks = self._replay(spool, size.events) if spool else None
        return size.estimate() if size.events else None

    def _replay(self, spool: BufferedRandom, count: int) -> Iterator[Events]:
        with spool:
            spool.seek(0)
            for start in range(0, count, CHUNK_EVENTS):
                chunk = np.empty(min(CHUNK_EVENTS, count - start), EVENT)
                spool.readinto(chunk.view(np.uint8).data)
                self.share_read = (start + len(chunk)) / count
                yield chunk

    def _forget_inherited_file(self) -> None:
        """After a fork, an open file's offset is shared with the other processes."""
        if self._process != os.getpid() and not self.is_pipe:
            self._process, self._raw_chunks, self._started = os.getpid(), None, None

    def _seen_chunks(self, see: Callable[[Events], Events]) -> Iterator[Events]:
        excluded = 0
        for chunk in self.whole_chunks():
            seen = see(chunk)
            excluded += len(chunk) - len(seen)
            if len(seen):
                yield known_in_us(seen)
        self.counts["excluded"] += excluded
        if excluded:
            self._warn(f"{EXCLUDED}: {excluded:,}")

    def _one_pass(self) -> Iterator[Events]:
        sanitiser = Sanitiser(*self.view.sensor, self._wrap_us)
        reached = given = 0
        with naming(self.name):
            for chunk in filter(len, sanitiser.clean(self._take_raw_chunks())):
                start, stop = self._time_range(chunk)
                reached, given = reached + stop, given + stop - start
                if start < stop:
                    yield known_in_us(self._upright.apply(chunk[start:stop]))
                if stop < len(chunk):
                    self._warn(f"the events from {self._reading.stop_s:g} s on are not read")
                    break
        self.counts = sanitiser.counts | {"events": reached + sanitiser.counts["dropped"], "excluded": reached - given}
        for warning in sanitiser.warnings:
            self._warn(warning)
        if reached > given:
            self._warn(f"events left out by the start time: {reached - given:,}")
        if not reached:
            self._warn("there are no events")

    def _time_range(self, chunk: Events) -> tuple[int, int]:
        if self._first_us is None:
            self._first_us = int(chunk["t"][0])
        times, first_us = chunk["t"], self._first_us
        start, stop = (
            bisect_left(times, np.rint(seconds * 1e6), key=lambda t: int(t) - first_us)
            for seconds in (self._reading.start_s, self._reading.stop_s)
        )
        return start, stop


def open_recording(path: Path | str, **options: Any) -> Recording:
    """`options` are the fields of `Reading`. The path `-` is standard input."""
    return Recording(Path(path), Reading(**options))
