"""What each picture shows. It holds all that depends on earlier frames, so any one can be painted alone."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from snn_rpn.counting import Counter
from snn_rpn.counting.tally import Row
from snn_rpn.events import join
from snn_rpn.frames import Frame
from snn_rpn.pictures.insight import Insight
from snn_rpn_model.spec.formats import BOX, Boxes

MAX_EMPTY_FRAMES = 30  # a longer gap is cut to this
TRAIL_US = 2_000_000
TRAIL_STEP_US = 30_000  # shorter frames do not each add a point


class Shot(NamedTuple):
    frame: Frame
    recent: tuple[Boxes, ...]  # of earlier frames, for trails
    insight: Insight | None
    totals: Row  # of lines and zones, so far


def with_gaps(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Adds the empty frames between these. Gives at least one."""
    nothing, last = (join([]), np.empty(0, BOX)), None
    for frame in frames:
        if last is not None:
            yield from (Frame(number, *nothing) for number in range(last + 1, frame.number)[:MAX_EMPTY_FRAMES])
        yield frame
        last = frame.number
    if last is None:
        yield Frame(1, *nothing)


def shots_of(frames: Iterable[tuple[Frame, Insight | None]], frame_us: int) -> Iterator[Shot]:
    recent = deque[Boxes]()
    for frame, insight in frames:
        while recent and (frame.number - recent[0]["frame"][0]) * frame_us > TRAIL_US:
            recent.popleft()
        yield Shot(frame, tuple(recent), insight, {"lines": [], "zones": []})
        if len(frame.boxes) and (not recent or (frame.number - recent[-1]["frame"][0]) * frame_us >= TRAIL_STEP_US):
            recent.append(frame.boxes)


def with_counts(shots: Iterable[Shot], counter: Counter) -> Iterator[Shot]:
    """The last also counts the objects that are still on a line or in a zone, and so agrees with `count`."""
    totals = counter.totals
    for shot, following in itertools.pairwise(itertools.chain(shots, [None])):
        assert shot is not None
        rows = counter.feed(shot.frame.boxes) if len(shot.frame.boxes) else []
        rows += counter.advance(shot.frame.number + 1) if following else counter.flush()
        totals = counter.totals if rows else totals
        yield shot._replace(totals=totals)
