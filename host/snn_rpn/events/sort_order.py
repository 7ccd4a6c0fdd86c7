"""Tells events that were sorted by pixel or by polarity from a stream whose clock restarts."""

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Events

KEYS = {"x": "pixel", "y": "pixel", "p": "polarity"}
LEAST_EVENTS = 100  # after the first step of a key, and before its last; fewer may be chance, or a corrupt row
LEAST_SHARE_BACK = 0.25  # of a key's steps; one stray stamp in a sweep across the sensor is not enough
_STATE = np.dtype([(name, np.int64) for name in ("events", "t", "key", "rises", "falls", "backs", "first", "last")])


class SortOrder:
    """A field is the key of the sort if it only ever moves one way, and time tends to go back when it does."""

    def __init__(self) -> None:
        self._states = {name: np.zeros(1, _STATE) for name in KEYS}

    def feed(self, events: Events) -> None:
        for name, state in list(self._states.items()):
            if not _moves_one_way(events["t"], events[name], state):
                del self._states[name]

    def require_time(self) -> None:
        for name, (state,) in self._states.items():
            steps = state["rises"] + state["falls"]
            spanned = min(state["events"] - state["first"], state["last"])
            if spanned >= LEAST_EVENTS and state["backs"] > LEAST_SHARE_BACK * steps:
                raise UserError(f"the events are sorted by {KEYS[name]}; sort them by time")


@njit(cache=True, nogil=True)
def _moves_one_way(times: NDArray, keys: NDArray, states: NDArray) -> bool:
    """A real stream ends this within a few events."""
    if not len(keys):
        return True
    state = states[0]
    key = state.key if state.events else np.int64(keys[0])
    for index in range(len(keys)):
        if keys[index] != key:
            state.rises += keys[index] > key
            state.falls += keys[index] < key
            if state.rises and state.falls:
                return False
            state.backs += times[index] < (times[index - 1] if index else state.t)
            key, state.last = np.int64(keys[index]), state.events + index
            state.first = state.first or state.last
    state.t, state.key = times[-1], key
    state.events += len(keys)
    return True
