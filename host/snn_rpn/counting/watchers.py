"""Follows one object at one line or zone, and says when it has passed."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from snn_rpn.counting.places import Line, Zone
from snn_rpn.counting.stretches import Fix, Stretch


class Passage(NamedTuple):
    """A crossing of a line, or a visit to a zone. Its speed is that from `start` to `end`."""

    t_us: int
    place: str
    id: int
    direction: str
    size: complex
    scale: float
    start: Fix
    end: Fix
    inside_us: int | None = None


class Watcher(ABC):
    def __init__(self, first: Stretch) -> None:
        self.latest = first
        self.open: Passage | None = None  # begun, but not yet counted

    @property
    def undecided_us(self) -> int | None:
        """The earliest time in the past that a passage may yet have."""
        return self.open.t_us if self.open else None

    @abstractmethod
    def follow(self, stretch: Stretch) -> Passage | None:
        """Takes the object's stretches in order, the first one too."""

    @abstractmethod
    def pause(self) -> Passage | None:
        """The object is out of sight, but may come back."""

    @abstractmethod
    def end(self) -> Passage | None:
        """The object will not come back."""


class LineWatcher(Watcher):
    """An object belongs to one side until it is clear of the line on the other, so its dithering counts for nothing."""

    def __init__(self, line: Line, first: Stretch) -> None:
        super().__init__(first)
        self._line = line
        self._side = 0
        self._depth = 0.0  # how far it is known to have been on that side
        self._is_over = False  # on the other side, through the line or round its end
        self._is_in_sight = True

    @property
    def undecided_us(self) -> int | None:
        return self.latest.last.t_us if self._is_in_sight and not self.open else super().undecided_us

    def follow(self, stretch: Stretch) -> Passage | None:
        before, self.latest = self.latest, stretch
        was_in_sight, self._is_in_sight = self._is_in_sight, True
        if stretch.side and not self._side:
            self._side, self._depth = stretch.side, abs(stretch.first_distance)
        if stretch.side == self._side:
            self._is_over, self.open = False, None
            if stretch.is_clear:
                self._depth = float("inf")
        elif stretch.side:
            if not self._is_over:
                self._is_over, self.open = True, self._crossing(before, stretch, was_in_sight)
            if stretch.is_clear:
                return self._change_sides(stretch.first, float("inf"))
        return None

    def pause(self) -> Passage | None:
        """One that is lost on the line has crossed it if it came some way, which a tree that sways there does not."""
        self._is_in_sight = False
        depth = abs(self.latest.last_distance)
        if self._is_over and 2 * (self._depth + depth) >= self.latest.last_margin:
            return self._change_sides(self.latest.last, depth)
        return None

    def end(self) -> Passage | None:
        return self.pause()

    def _crossing(self, before: Stretch, after: Stretch, was_in_sight: bool) -> Passage | None:
        share = before.last_distance / (before.last_distance - after.first_distance)
        point = before.last.px + share * (after.first.px - before.last.px)
        if not self._line.spans(point.real, point.imag):
            return None
        if was_in_sight:
            t_us, start = before.last.t_us + round(share * (after.first.t_us - before.last.t_us)), before.lead_in
        else:  # it stood before the line, and crossed as it set off
            t_us, start = after.first.t_us, after.first
        direction = "forward" if after.side > 0 else "backward"
        size, scale = after.first_size, after.first_scale
        return Passage(t_us, self._line.name, after.id, direction, size, scale, start, after.first)

    def _change_sides(self, end: Fix, depth: float) -> Passage | None:
        crossing, self.open = self.open, None
        self._side, self._depth, self._is_over = -self._side, depth, False
        return crossing and crossing._replace(end=end)


class ZoneWatcher(Watcher):
    """A visit lasts until the object is clear of the zone, but only its time inside is added up."""

    def __init__(self, zone: Zone, frame_us: int, first: Stretch) -> None:
        super().__init__(first)
        self._zone, self._frame_us = zone, frame_us
        self._inside_us = self._boxes = 0
        self._size_sum = 0j
        self._last_inside = first.last

    def follow(self, stretch: Stretch) -> Passage | None:
        before, self.latest = self.latest, stretch
        if stretch.side < 0:
            return self.end() if stretch.is_clear else None
        # One that was unseen between two boxes inside has stood still there.
        has_stayed = self.open and before.side > 0
        if not self.open:
            entry = stretch.first
            self.open = Passage(entry.t_us, self._zone.name, stretch.id, "inside", 0, stretch.first_scale, entry, entry)
            self._inside_us, self._boxes, self._size_sum = 0, 0, 0j
        self._inside_us += stretch.last.t_us - (before.last.t_us if has_stayed else stretch.first.t_us - self._frame_us)
        self._boxes += stretch.boxes
        self._size_sum += stretch.size_sum
        self._last_inside = stretch.last
        return None

    def pause(self) -> Passage | None:
        return None

    def end(self) -> Passage | None:
        visit, self.open = self.open, None
        if visit is None:
            return None
        return visit._replace(size=self._size_sum / self._boxes, end=self._last_inside, inside_us=self._inside_us)
