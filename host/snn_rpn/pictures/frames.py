"""What each frame shows."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from snn_rpn.backends import BACKENDS
from snn_rpn.events import as_events, default_origin_us, join
from snn_rpn.events.sanitiser import Sanitiser
from snn_rpn_model.refractory import refractory_layer
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Boxes, Events
from snn_rpn_model.spikes import Spikes
from snn_rpn_model.timebase import Timebase

MAX_EMPTY_FRAMES = 30  # a longer gap is cut to this

log = logging.getLogger(__name__)


class Frame(NamedTuple):
    number: int
    events: Events
    spikes: Spikes
    boxes: Boxes


def frames_of(chunks: Iterable[Events], config: Config, origin_us: int | None) -> Iterator[Frame]:
    """At least one, even with no events."""
    sanitiser = Sanitiser(config.width, config.height, origin_us=origin_us)
    sane = filter(len, sanitiser.clean(map(as_events, chunks)))
    first = list(itertools.islice(sane, 1))
    if origin_us is None:
        origin_us = default_origin_us(first[0]["t"][0] if first else 0, config.frame_us)
    backend = BACKENDS["model"](config, origin_us)
    timebase, refractory = Timebase(config, origin_us), refractory_layer(config)
    for number, events in _by_frame(itertools.chain(first, sane), origin_us, config.frame_us):
        boxes = np.concatenate([backend.feed(events), backend.advance(origin_us + number * config.frame_us)])
        yield Frame(number, events, refractory.feed(timebase.feed(events)), boxes)
    for warning in sanitiser.warnings:
        log.warning(warning)


def _by_frame(chunks: Iterable[Events], origin_us: int, frame_us: int) -> Iterator[tuple[int, Events]]:
    number, parts = 1, list[Events]()
    for chunk in chunks:
        times, start = np.ascontiguousarray(chunk["t"]), 0
        while start < len(chunk):
            coming = (int(times[start]) - origin_us) // frame_us + 1
            if parts and coming > number:
                yield number, join(parts)
                yield from ((empty, join([])) for empty in range(number + 1, coming)[:MAX_EMPTY_FRAMES])
                parts = []
            number, stop = coming, int(np.searchsorted(times, origin_us + coming * frame_us))
            parts.append(chunk[start:stop])
            start = stop
    yield number, join(parts)
