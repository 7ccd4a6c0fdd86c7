"""Any source of events as blocks of whole frames."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn.events import as_events, default_origin_us, join, whole_us
from snn_rpn.events.sanitiser import Sanitiser
from snn_rpn.recordings.recording import Recording
from snn_rpn.recordings.view import View
from snn_rpn.support.progress import chunks_with_progress
from snn_rpn_model.pipeline import blocks_of
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Events

Source = Recording | Events | Iterable[Events]

log = logging.getLogger(__name__)


class Block(NamedTuple):
    """All the events of some frames in a row: at least one."""

    events: Events
    origin_us: int
    frame_us: int

    @property
    def first(self) -> int:
        return self._number_at(self.events["t"][0])

    @property
    def last(self) -> int:
        return self._number_at(self.events["t"][-1])

    @property
    def end_us(self) -> int:
        return self.origin_us + self.last * self.frame_us

    def numbers(self) -> NDArray[np.int64]:
        """Of the frames that have an event."""
        numbers = (self.events["t"] - self.origin_us) // self.frame_us + 1
        return numbers[np.diff(numbers, prepend=0) > 0]

    def frames(self, numbers: NDArray[np.int64]) -> Iterator[Events]:
        ends_us = self.origin_us + numbers * self.frame_us
        starts, stops = np.searchsorted(self.events["t"], [ends_us - self.frame_us, ends_us]).tolist()
        return (self.events[start:stop] for start, stop in zip(starts, stops, strict=True))

    def _number_at(self, t_us: int) -> int:
        return (int(t_us) - self.origin_us) // self.frame_us + 1


class Stream:
    """Its events are sane, flipped and masked, and in the sensor's pixels. `network_view` leads on to the network's."""

    def __init__(self, source: Source, config: Config, origin_us: int | None) -> None:
        self.config = config
        if origin_us is not None:
            origin_us = whole_us(origin_us, "the origin")
        if isinstance(source, Recording):
            if source.width > config.width or source.height > config.height:
                raise UserError(
                    f"{source.name} gives {source.width}x{source.height} pixels, but the configuration has "
                    f"{config.width}x{config.height}; give `preset` the recording's width and height"
                )
            origin_us = source.origin_us(config.frame_us) if origin_us is None else origin_us
            self.name: str | None = source.name
            self.view, chunks = source.view, chunks_with_progress(source, source.sensor_chunks())
        else:
            size = (config.width, config.height)
            self.name, self.view, chunks = None, View(size, False, False, (0, 0, *size), (), 1), _chunks_of(source)
        self.network_view = replace(self.view, flip_x=False, flip_y=False, masks=())
        self._sanitiser = Sanitiser(*self.view.sensor, origin_us=origin_us)
        sane = filter(len, self._sanitiser.clean(block for chunk in chunks for block in blocks_of(chunk)))
        first = list(itertools.islice(sane, 1))
        self._chunks = itertools.chain(first, sane)
        first_us = first[0]["t"][0] if first else 0
        self.origin_us = default_origin_us(first_us, config.frame_us) if origin_us is None else origin_us

    def blocks(self) -> Iterator[Block]:
        """Each comes as soon as its last frame has closed."""
        frame_us = self.config.frame_us
        held: list[Events] = []  # of the open frame
        for chunk in self._chunks:
            chunk = chunk.view(np.uint8).copy().view(chunk.dtype)  # its maker may use the same array again
            open_us = Block(chunk, self.origin_us, frame_us).end_us - frame_us
            closed, rest = np.split(chunk, [np.searchsorted(chunk["t"], open_us)])
            if len(closed) or (held and held[0]["t"][0] < open_us):
                yield Block(join([*held, closed]), self.origin_us, frame_us)
                held = []
            held.append(rest)
        if held:
            yield Block(join(held), self.origin_us, frame_us)
        for warning in self._sanitiser.warnings:
            log.warning(warning)


def _chunks_of(source: Events | Iterable[Events]) -> Iterator[Events]:
    if isinstance(source, str | Path) or not isinstance(source, Iterable):
        raise UserError("the source must be events, chunks of events, or what `open_recording` gives")
    return map(as_events, [source] if isinstance(source, np.ndarray) else source)
