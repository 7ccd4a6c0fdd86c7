"""Any source of events as blocks of whole frames."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn.events import default_origin_us, is_table, join, whole_us
from snn_rpn.events.sanitiser import Sanitiser
from snn_rpn.events.time_unit import TimeUnit
from snn_rpn.recordings.recording import Recording
from snn_rpn.recordings.view import EXCLUDED, View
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
        if origin_us is not None:
            origin_us = whole_us(origin_us, "the origin")
        if isinstance(source, Recording):
            config = source.fit(config)
            origin_us = source.origin_us(config.frame_us) if origin_us is None else origin_us
            self.name: str | None = source.name
            chunks = chunks_with_progress(source, source.whole_chunks())
        else:
            self.name, chunks = None, _chunks_of(source)
        self.config, self.view = config.network, View.of(config.view)
        self.network_view = replace(self.view, flip_x=False, flip_y=False, masks=())
        self._sanitiser = Sanitiser(*self.view.sensor, origin_us=origin_us)
        sane = filter(len, self._sanitiser.clean(block for chunk in chunks for block in blocks_of(chunk)))
        first = list(itertools.islice(sane, 1))
        self._chunks = self._selected(itertools.chain(first, sane))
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

    def _selected(self, chunks: Iterable[Events]) -> Iterator[Events]:
        excluded = 0
        for chunk in chunks:
            selected = self.view.select(chunk)
            excluded += len(chunk) - len(selected)
            if len(selected):
                yield selected
        if excluded:
            log.warning(f"{f'{self.name}: ' if self.name else ''}{EXCLUDED}: {excluded:,}")


def _chunks_of(source: Events | Iterable[Events]) -> Iterator[Events]:
    if isinstance(source, str | Path) or not isinstance(source, Iterable):
        raise UserError("the source must be events, chunks of events, or what `open_recording` gives")
    return TimeUnit().convert_all([source] if isinstance(source, np.ndarray) or is_table(source) else source)
