"""Boxes in, counts out."""

import cmath
import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from snn_rpn.boxes_file import FRACTIONAL_BOX
from snn_rpn.counting.clock import Clock, clock_of
from snn_rpn.counting.ground import ground_of
from snn_rpn.counting.places import Line, Shapes, Zone, as_lines, as_zones
from snn_rpn.counting.stretches import Stretch, Tracks
from snn_rpn.counting.tally import Row, Tally
from snn_rpn.counting.watchers import LineWatcher, Passage, Watcher, ZoneWatcher
from snn_rpn.support.counting import ANCHORS, FORGET_S
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Boxes

LEAD_IN_US = 250_000  # a speed is measured from this long before a crossing, so that a pixel's jitter matters little
PAUSE_US = 1_000_000  # an object that is unseen for longer is out of sight
SWEEP_US = 200_000  # between searches for such objects
BLOCK_BOXES = 2**16
FRAMES_WITHOUT_IDS = 25  # after which a stream is refused; other trackers give none until a track is confirmed
MAX_INTERVALS = 1_000_000
KMH = 3.6  # in a metre a second
OBJECT_COLUMNS = (
    *("place", "id", "direction", "frame", "t_us", "time_s", "seconds"),
    *("w", "h", "w_m", "h_m", "heading_deg", "speed_px_s", "speed_kmh"),
)
NO_IDS = (
    "the boxes have no ids, so there are no objects to count; "
    "make them again with `snn-rpn detect`, the default preset and the default method"
)
NO_TIMES = "the boxes carry no times; give their frame period with --frame-ms"

log = logging.getLogger(__name__)


class Counter:
    """Takes boxes in chunks of any size, and gives a row for each object once it has crossed a line or left a zone.

    A line is (x1, y1, x2, y2). A zone is (x, y, w, h), or its corners. Give lists of them, or dicts by name.
    `scale` is in metres a pixel. `ground` holds four or more points, each (x, y) in pixels and then in metres.
    `frame_ms` is for boxes without times. No count depends on how the stream is cut.
    """

    def __init__(
        self,
        lines: Shapes = (),
        zones: Shapes = (),
        *,
        interval_s: float | None = None,
        scale: float | None = None,
        ground: ArrayLike | None = None,
        frame_ms: float | None = None,
        anchor: str = "centre",
        margin_px: float | None = None,
        forget_s: float = FORGET_S,
    ) -> None:
        self.lines, self.zones = as_lines(lines), as_zones(zones)
        self.intervals: list[Row] = []  # those that are complete
        self._places: list[Line | Zone] = [*self.lines, *self.zones]
        _check_names([place.name for place in self._places])
        if anchor not in ANCHORS:
            raise UserError(f"anchor = {anchor!r} is not one of {', '.join(ANCHORS)}")
        if margin_px is not None and not 0 <= margin_px < math.inf:
            raise UserError(f"the margin must be 0 pixels or more, not {margin_px:g}")
        self._anchor, self._margin_px = ANCHORS[anchor], margin_px
        self._ground = ground_of(scale, ground)
        self._frame_us = None if frame_ms is None else Config(frame_ms=frame_ms).frame_us
        self._interval_us = None if interval_s is None else _duration_us(interval_s, "the interval")
        self._forget_us = _duration_us(forget_s, "the time to forget")

        self._clock: Clock | None = None
        self._held = self._recent = np.empty(0, FRACTIONAL_BOX)  # until the clock is known; for speeds
        self._watchers: list[dict[int, Watcher]] = [{} for _ in self._places]  # by place and id
        self._tally = Tally(self.lines, self.zones)
        self._open_intervals: defaultdict[int, Tally] = defaultdict(lambda: Tally(self.lines, self.zones))
        self._frame = self._now_us = self._swept_us = self._first_interval = 0
        self._boxes = self._boxes_without_ids = self._frames_with_boxes = 0

    @property
    def speed_unit(self) -> str:
        return "km/h" if self._ground else "px/s"

    @property
    def has_started(self) -> bool:
        """Whether any box has been followed yet."""
        return len(self._recent) > 0

    @property
    def has_times(self) -> bool:
        return self._clock is None or self._clock.is_known

    @property
    def totals(self) -> Row:
        """So far, as `count --json` prints them."""
        totals = self._tally.figures()
        for place, figures in zip(self._places, totals["lines"] + totals["zones"], strict=True):
            figures["points"] = list(map(list, place.points))
            if isinstance(place, Line):
                figures["forward_is"] = place.way("forward")
        totals |= {"speed_unit": self.speed_unit, "boxes": self._boxes}
        return totals | ({"intervals": list(self.intervals)} if self._interval_us else {})

    def feed(self, boxes: Boxes) -> list[Row]:
        """`boxes` may be in any order, but none may be from an earlier frame than those of the last call."""
        boxes = self._with_ids(_in_order(boxes))
        if self._clock is None:
            boxes = self._held = np.concatenate([self._held, boxes])
            if not len(boxes) or boxes["frame"][0] == boxes["frame"][-1]:
                return []  # it takes two frames to show their period
        return self._rows(self._follow(boxes))

    def advance(self, frame: int) -> list[Row]:
        """Says that there are no more boxes before this frame, so that objects that have gone are counted."""
        if self._clock is None or frame <= self._frame:
            return []
        self._frame, self._now_us = frame, self._now_us + (frame - self._frame) * self._clock.frame_us
        return self._rows([])

    def flush(self) -> list[Row]:
        """Ends the stream: counts the objects that are still on a line or in a zone, and closes the intervals."""
        if self._boxes_without_ids == self._boxes > 0:
            raise UserError(NO_IDS)
        if not self._boxes:
            log.warning("there are no boxes to count")
        if self._boxes_without_ids:
            log.warning(f"{self._boxes_without_ids:,} of {self._boxes:,} boxes have no id, and were not counted")
        passages = self._follow(self._held)
        for watchers in self._watchers:
            passages += filter(None, (watcher.end() for watcher in watchers.values()))
            watchers.clear()
        return self._rows(passages, is_last=True)

    def _with_ids(self, boxes: Boxes) -> Boxes:
        if not len(boxes):
            return boxes
        if self._boxes and boxes["frame"][0] < self._frame:
            raise UserError(f"frame {boxes['frame'][0]} comes after frame {self._frame}, but a stream must be in order")
        has_id = boxes["id"] >= 0
        self._frames_with_boxes += int(np.count_nonzero(np.diff(boxes["frame"], prepend=self._frame)))
        self._frame = int(boxes["frame"][-1])
        self._boxes += len(boxes)
        self._boxes_without_ids += int((~has_id).sum())
        if self._boxes_without_ids == self._boxes and self._frames_with_boxes >= FRAMES_WITHOUT_IDS:
            raise UserError(NO_IDS)
        return boxes if has_id.all() else boxes[has_id]

    def _start(self, boxes: Boxes) -> Clock:
        self._held = self._held[:0]
        clock = clock_of(boxes, self._frame_us)
        if not clock.is_known and (self.zones or self._ground or self._interval_us) and np.ptp(boxes["frame"]):
            raise UserError(NO_TIMES)
        self._now_us = self._swept_us = int(clock.times_us(boxes[:1])[0])
        if self._interval_us:
            if self._interval_us < clock.frame_us:
                raise UserError(f"the interval is shorter than a frame, which is {clock.frame_us / 1e6:g} s")
            self._first_interval = (self._now_us - clock.origin_us) // self._interval_us
        self._clock = clock
        return clock

    def _follow(self, boxes: Boxes) -> list[Passage]:
        if not len(boxes):
            return []
        clock = self._clock or self._start(boxes)
        boxes["t_us"] = clock.times_us(boxes)
        if (backwards := np.diff(boxes["t_us"], prepend=self._recent["t_us"][-1:]) < 0).any():
            frame = boxes["frame"][-len(backwards) :][backwards][0]
            raise UserError(f"time goes back at frame {frame}; are the boxes from more than one run?")
        passages: list[Passage] = []
        lead_in_frames = clock.frames(LEAD_IN_US)
        for block in np.split(boxes, range(BLOCK_BOXES, len(boxes), BLOCK_BOXES)):
            tracks = Tracks(self._recent, block, lead_in_frames, self._anchor, self._ground)
            if len(tracks.repeats):
                box = block[tracks.repeats.min()]
                raise UserError(f"frame {box['frame']} has two boxes with id {box['id']}; an id must be one object's")
            for place, watchers in zip(self._places, self._watchers, strict=True):
                for stretch in tracks.stretches(place, self._margin_px, min(PAUSE_US, self._forget_us)):
                    passages += filter(None, self._watch(place, watchers, stretch, clock))
            recent = np.concatenate([self._recent, block])
            self._recent = recent[recent["frame"] >= block["frame"][-1] - lead_in_frames]
            self._now_us = int(block["t_us"][-1])
            passages += self._sweep(clock)
        return passages

    def _watch(
        self, place: Line | Zone, watchers: dict[int, Watcher], stretch: Stretch, clock: Clock
    ) -> Iterator[Passage | None]:
        if stretch.id in watchers:
            yield self._miss(watchers, stretch.id, stretch.first.t_us, clock)
        if stretch.id not in watchers:
            watchers[stretch.id] = (
                LineWatcher(place, stretch) if isinstance(place, Line) else ZoneWatcher(place, clock.frame_us, stretch)
            )
        yield watchers[stretch.id].follow(stretch)

    def _miss(self, watchers: dict[int, Watcher], track: int, now_us: int, clock: Clock) -> Passage | None:
        """Deals with an object that has had no box in the frames before now."""
        unseen_us = now_us - watchers[track].latest.last.t_us - clock.frame_us
        if unseen_us > self._forget_us:
            return watchers.pop(track).end()
        return watchers[track].pause() if unseen_us > PAUSE_US else None

    def _sweep(self, clock: Clock) -> list[Passage]:
        if self._now_us < self._swept_us + SWEEP_US:
            return []
        self._swept_us = self._now_us
        missed = (self._miss(each, track, self._now_us, clock) for each in self._watchers for track in list(each))
        return list(filter(None, missed))

    def _rows(self, passages: list[Passage], is_last: bool = False) -> list[Row]:
        if (clock := self._clock) is None:
            return []
        rows = []
        for passage in sorted(passages + self._sweep(clock), key=lambda passage: passage[:3]):
            rows.append(row := _row(passage, clock))
            speed = row["speed_kmh" if self._ground else "speed_px_s"]
            self._tally.add(row, speed)
            if self._interval_us:
                self._open_intervals[(passage.t_us - clock.origin_us) // self._interval_us].add(row, speed)
        if self._interval_us:
            self._close_intervals(clock, self._interval_us, is_last)
        return rows

    def _close_intervals(self, clock: Clock, interval_us: int, is_last: bool) -> None:
        start = self._first_interval + len(self.intervals)
        stop = (self._now_us - clock.origin_us) // interval_us + is_last
        if stop > start:
            for watchers in self._watchers:
                for watcher in watchers.values():
                    if watcher.undecided_us is not None:
                        stop = min(stop, (watcher.undecided_us - clock.origin_us) // interval_us)
        if stop - self._first_interval > MAX_INTERVALS:
            raise UserError(f"the boxes span over {MAX_INTERVALS:,} intervals; choose a longer one")
        for index in range(start, stop):
            start_us = index * interval_us
            end_us = min(start_us + interval_us, self._now_us + clock.frame_us - clock.origin_us)
            span = {"start_s": start_us / 1e6, "end_s": end_us / 1e6, "t_us": clock.origin_us + start_us}
            self.intervals.append(span | self._open_intervals[index].figures())
            del self._open_intervals[index]


def count(boxes: Boxes, lines: Shapes = (), zones: Shapes = (), **options: Any) -> Row:
    """The `totals` of a `Counter` with these options, and its rows, in the order of time, as `objects`."""
    counter = Counter(lines, zones, **options)
    objects = counter.feed(boxes) + counter.flush()
    return counter.totals | {"objects": sorted(objects, key=row_order)}


def row_order(row: Row) -> tuple:
    return row["frame"], row["t_us"] or 0, row["place"], row["id"]


def _row(passage: Passage, clock: Clock) -> Row:
    start, end = passage.start, passage.end
    per_second = 1e6 / (end.t_us - start.t_us) if end.t_us > start.t_us and clock.is_known else math.nan
    way, size_m, elapsed_us = end.px - start.px, passage.size * passage.scale, passage.t_us - clock.origin_us
    values = (
        *(passage.place, passage.id, passage.direction, elapsed_us // clock.frame_us + 1),
        *((passage.t_us, round(elapsed_us / 1e6, 3)) if clock.is_known else (None, None)),
        passage.inside_us / 1e6 if passage.inside_us and clock.is_known else None,
        *(round(passage.size.real, 1), round(passage.size.imag, 1), _known(size_m.real, 2), _known(size_m.imag, 2)),
        round(math.degrees(cmath.phase(way)) + 90) % 360 if way else None,
        *(_known(abs(way) * per_second, 1), _known(abs(end.metres - start.metres) * per_second * KMH, 1)),
    )
    return dict(zip(OBJECT_COLUMNS, values, strict=True))


def _known(value: float, decimals: int) -> float | None:
    return round(value, decimals) if math.isfinite(value) else None


def _in_order(boxes: Boxes) -> Boxes:
    """A copy, by frame."""
    names = set(boxes.dtype.names or ()) if isinstance(boxes, np.ndarray) and boxes.ndim == 1 else set()
    if not names >= {"frame", "id", *"xywh"}:
        raise UserError("boxes must be an array with the fields frame, x, y, w, h and id, as `detect` gives it")
    order, copy = np.argsort(boxes["frame"], kind="stable"), np.zeros(len(boxes), FRACTIONAL_BOX)
    for name in names & {"frame", "t_us", "id", *"xywh"}:
        copy[name] = boxes[name][order]
    if not all(np.isfinite(copy[name]).all() for name in "xywh"):
        raise UserError("a box's x, y, w or h is not a number")
    return copy


def _check_names(names: list[str]) -> None:
    if not names:
        raise UserError("there is nothing to count; give a line or a zone")
    for name in names:
        if names.count(name) > 1:
            raise UserError(f"two lines or zones are named {name!r}")


def _duration_us(seconds: float, name: str) -> int:
    if not 1e-6 <= seconds <= 1e9:
        raise UserError(f"{name} must be a number of seconds above 0, not {seconds:g}")
    return round(seconds * 1e6)
