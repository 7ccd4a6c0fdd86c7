"""Users' arrays become the one event type that the back ends take."""

import numpy as np

from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, Events


def as_events(array: Events) -> Events:
    """Copies only where the layout differs. A coordinate that does not fit its field stays outside any sensor."""
    if array.dtype == EVENT:
        return np.ascontiguousarray(array)
    if not {"t", "x", "y"} <= set(array.dtype.names or ()):
        raise UserError(f"events need the fields t, x and y, but have the type {array.dtype}")
    events = np.zeros(len(array), EVENT)
    events["t"] = array["t"]
    outside = np.iinfo(EVENT["x"]).max
    for axis in "xy":
        events[axis] = np.where((array[axis] < 0) | (array[axis] > outside), outside, array[axis].astype(np.int64))
    return events
