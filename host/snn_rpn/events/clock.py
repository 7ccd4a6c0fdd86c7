"""Makes time run forwards, whatever the stamps say. How events are cut into chunks has no effect.

A stamp within `JUMP_US` of the present is trusted. One further away is held until the events after it show whether
the clock went with it (a gap, a wrap or a restart) or stayed behind (a stray).
"""

import numpy as np

from snn_rpn.events import NEVER_US, join
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.formats import EVENT, Events

JUMP_US = 100_000
RESTART_US = 1_000_000  # a packet is never this late
LONE_US = 10_000_000  # the first and last events have neighbours on one side only, so need a longer jump to be strays
LONE_SPACINGS = 100  # and one this many times the usual spacing
QUIET_START_US = 900_000_000  # frames count from the first event, so it is believed across a silence of this long
WITNESSES = 4  # a jump is real once this many events have followed it
WITNESS_US = 10_000  # for this long, which outlasts one corrupt time word of EVT 3.0
MAX_HELD = 1 << 16
MAX_WRAP_GAP_US = 60_000_000

COUNTS = ("stray", "late", "wraps", "restarts")
_STATE = np.dtype(
    [
        *((name, np.int64) for name in COUNTS),
        ("kept", np.int64),
        ("lag", np.int64),  # by which the late events were late, in all
        ("offset", np.int64),  # added to each stamp
        ("now", np.int64),  # the latest time so far
        ("last", np.int64),  # the previous event's time, which is before `now` within a late packet
        ("start", np.int64),  # the first event's time
        ("first", EVENT),  # since the last restart, as stamped
    ]
)
_UNDECIDED, _CONFIRMED = -1, 0


class Clock:
    def __init__(self, wrap_us: int) -> None:
        self._wrap_us = wrap_us
        self._state = np.zeros(1, _STATE)
        self._held = np.empty(0, EVENT)

    @property
    def counts(self) -> dict[str, int]:
        return {name: int(self._state[name][0]) for name in COUNTS}

    @property
    def mean_lag_us(self) -> float:
        """Of the late events."""
        return self._state["lag"][0] / max(self._state["late"][0], 1)

    def feed(self, events: Events, is_last: bool = False, is_steady: bool = False) -> Events:
        """`is_steady` promises that each event follows the one before it within `JUMP_US`."""
        if len(self._held):
            events = join([self._held, events])
        elif is_steady and _takes_as_they_are(events, self._state, self._wrap_us):
            return events
        repaired = np.empty_like(events)
        taken, kept = _repair(events, self._state, self._wrap_us, is_last, repaired)
        self._held = events[taken:].copy()
        return repaired[:kept]

    def advance(self, t_us: int) -> tuple[Events, int]:
        """Takes the caller's word for the time. Gives the events that were held, and that time on this clock."""
        state = self._state[0]
        premature = self._held["t"] > t_us + JUMP_US
        state["stray"] += premature.sum()
        self._held = self._held[~premature]
        released = np.empty_like(self._held)
        _, kept = _repair(self._held, self._state, self._wrap_us, True, released, t_us)
        self._held = self._held[:0]
        state["now"] = max(state["now"], t_us + state["offset"])
        return released[:kept], int(state["now"])


@njit(cache=True, nogil=True)
def _takes_as_they_are(events: Events, states: np.ndarray, wrap_us: int) -> bool:
    """The fast path, for a steady chunk that goes on from the last one."""
    state = states[0]
    if state.offset or not len(events):
        return False
    if not state.kept and (not -NEVER_US < events[0].t < NEVER_US or _judge_first(events, wrap_us, False)):
        return False
    if state.kept and np.uint64(events[0].t - state.now) > JUMP_US:
        return False
    if not state.kept:
        state.start = events[0].t
        _begin(state, events[0])
    state.now = state.last = events[-1].t
    state.kept += len(events)
    return True


@njit(cache=True, nogil=True)
def _repair(
    events: Events, states: np.ndarray, wrap_us: int, is_last: bool, repaired: Events, until_us: int = -NEVER_US
) -> tuple[int, int]:
    """How many events were dealt with, and how many of them are in `repaired`. `until_us` may confirm a last jump."""
    state = states[0]
    index = kept = 0
    while index < len(events):
        event = events[index]
        t = event.t + state.offset
        strays = 0
        if not -NEVER_US < event.t < NEVER_US:
            strays = 1
        elif not state.kept:
            strays = _judge_first(events[index:], wrap_us, is_last)
            if strays == _CONFIRMED:
                state.now = state.start = t
                _begin(state, event)
        elif not state.last - JUMP_US <= t <= state.now + JUMP_US or (t < state.last and _is_replay(state, event)):
            strays = _follow_jump(events[index:], state, wrap_us, is_last, until_us)
            t = event.t + state.offset
        if strays == _UNDECIDED:
            break
        if strays:
            state.stray += strays
            index += strays
            continue
        state.late += t < state.now
        state.lag += min(max(state.now - t, 0), RESTART_US)
        state.now, state.last = max(state.now, t), t
        repaired[kept] = event
        repaired[kept].t = state.now
        state.kept += 1
        index += 1
        kept += 1
    return index, kept


@njit(cache=True)
def _begin(state: np.record, event: np.record) -> None:
    state.first.t, state.first.x, state.first.y = event.t, event.x, event.y


@njit(cache=True)
def _is_replay(state: np.record, event: np.record) -> bool:
    """The first event again: this tells the loop of a short clip from a late packet."""
    return event.t == state.first.t and event.x == state.first.x and event.y == state.first.y


@njit(cache=True)
def _judge_first(events: Events, wrap_us: int, is_last: bool) -> int:
    """How many of the first events of all are strays."""
    if len(events) < WITNESSES + 1:
        return _CONFIRMED if is_last else _UNDECIDED
    t = events[0].t
    later = np.int64(0)
    for event in events[1 : WITNESSES + 1]:
        later += event.t >= t - JUMP_US
    spacing = abs(events[WITNESSES].t - events[1].t) // (WITNESSES - 1)
    silence_us = events[1].t - t
    is_long = silence_us > min(QUIET_START_US, wrap_us // 2)  # past half of its range, a counter may have stepped back
    if later < WITNESSES // 2 or (is_long and _is_lone(silence_us, spacing)):
        return 1
    return _count_stale(events, wrap_us, is_last)


@njit(cache=True)
def _count_stale(events: Events, wrap_us: int, is_last: bool) -> int:
    """A camera's buffer may still hold a short burst from before its clock was reset."""
    first, index = events[0].t, 1
    while index < min(len(events), MAX_HELD):
        t = events[index].t
        if t >= first + WITNESS_US:
            return _CONFIRMED
        if not -NEVER_US < t < first - JUMP_US:
            index += 1
            continue
        if -JUMP_US <= wrap_us - (first - t) <= min(MAX_WRAP_GAP_US, wrap_us // 4):
            return _CONFIRMED
        strays = _count_strays(events[index:], first)
        if strays == _CONFIRMED:
            return index
        if strays == _UNDECIDED:
            break
        index += strays
    return _CONFIRMED if is_last or index >= MAX_HELD else _UNDECIDED


@njit(cache=True)
def _is_lone(jump_us: int, spacing_us: int) -> bool:
    return jump_us > LONE_US and jump_us // LONE_SPACINGS > spacing_us


@njit(cache=True)
def _follow_jump(events: Events, state: np.record, wrap_us: int, is_last: bool, until_us: int) -> int:
    """How many of `events` are strays. If none, the offset now suits the first of them."""
    stamp, now = events[0].t, state.now - state.offset
    is_counter = max(abs(stamp), abs(state.last - state.offset)) <= max(wrap_us, 2**32)
    if is_counter and abs(stamp + wrap_us - now) <= JUMP_US:
        state.offset += wrap_us
        state.wraps += 1
        return _CONFIRMED
    if is_counter and state.wraps and abs(stamp - wrap_us - now) <= JUMP_US:  # a late packet from before the wrap
        state.offset -= wrap_us
        state.wraps -= 1
        return _CONFIRMED
    strays = _count_strays(events, now)
    if strays == _UNDECIDED and is_last:
        spacing = (state.now - state.start) // state.kept
        is_callers_time = abs(until_us - stamp) < abs(until_us - now) and until_us > -NEVER_US
        is_far = stamp < now - JUMP_US or (state.kept > WITNESSES and _is_lone(stamp - now, spacing))
        strays = int(len(events) == 1 and is_far and not is_callers_time)
    back = now - stamp
    if strays != _CONFIRMED or back <= 0:
        return strays
    if is_counter and 0 <= wrap_us - back <= min(MAX_WRAP_GAP_US, wrap_us // 4):
        state.offset += wrap_us
        state.wraps += 1
    elif back > RESTART_US or abs(stamp - state.first.t) <= back // 16:
        state.offset += back
        state.restarts += 1
        _begin(state, events[0])
    return _CONFIRMED


@njit(cache=True)
def _count_strays(events: Events, now: int) -> int:
    """How many events pass before the stamps abandon the jump from `now` to the first of them."""
    stamp = events[0].t
    enough_us = min(WITNESS_US, abs(stamp - now) // 4)
    for index in range(1, len(events)):
        t = events[index].t
        if t < stamp - JUMP_US or abs(t - now) < abs(t - stamp):
            return index
        if index >= MAX_HELD or (index >= WITNESSES and t - stamp >= enough_us):
            return _CONFIRMED
    return _UNDECIDED
