"""Chooses among the cameras of one file."""

import re
from collections.abc import Sequence

from snn_rpn.recordings.readers.source import Request
from snn_rpn_model.spec.errors import UserError

MOST_LISTED = 8


def choose_camera(request: Request, names: Sequence[str]) -> str:
    """The first, unless the request gives a name, or a part of one that no other has."""
    wanted = request.camera
    listed = ", ".join(repr(name[:80]) for name in names[:MOST_LISTED]) + ", ..." * (len(names) > MOST_LISTED)
    if wanted is None:
        if len(names) > 1:
            request.warn(f"there are {len(names)} cameras ({listed}); {names[0][:80]!r} is read (see --camera)")
        return names[0]
    matches = (
        [name for name in names if name.strip("/") == wanted.strip("/")]
        or [name for name in names if wanted in re.split("[/:]", name)]
        or [name for name in names if wanted in name]
    )
    if len(matches) != 1:
        raise UserError(f"--camera {wanted!r} fits {'more than one' if matches else 'none'} of the cameras: {listed}")
    return matches[0]
