"""What the clustering's three files share, as snn_clustering.h and snn_private.h are for the C."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from snn_rpn_model.spec.clustering import REJECTIONS, STRIPS, UPRIGHT_HEIGHT, UPRIGHT_WIDTH, X

# Compiled as part of its caller. Numba counts references to each array that a function is handed,
# unless it is inlined and cannot raise.
kernel = register_jitable(forceinline=True, error_model="numpy")

NONE = -1
SET_BITS = 64  # tracks to a set of the index

CORNERS = np.dtype([("low", np.int32, 2), ("high", np.int32, 2)], align=True)  # by axis, in 1/ONE pixels
PROFILE = np.dtype(  # spikes by bin along one axis
    [
        ("row", np.uint32),  # of `sums`, which holds its bins
        ("first", np.int32),  # the bins that are its own; some at either end may be empty
        ("end", np.int32),
        ("low", np.int32),  # the bins left once each end is trimmed
        ("high", np.int32),
        ("spikes", np.int64),
        ("low_excess", np.int64),  # still to be cut from the first and the last of those, in 1/ONE spikes
        ("high_excess", np.int64),
    ],
    align=True,
)
PART = np.dtype(  # a group, or one side of a cut
    [
        ("start", np.int32),  # its cells are `group[start:stop]`
        ("stop", np.int32),
        ("depth", np.int32),  # the cuts that made it
        ("along", PROFILE, 2),  # by axis
    ],
    align=True,
)
PIECE = np.dtype(
    [
        ("box", CORNERS),
        ("spikes", np.int32),
        ("rank", np.int64),  # higher for more spikes, and then for the earlier piece
    ],
    align=True,
)
TRACK = np.dtype(
    [
        ("box", CORNERS),
        ("start", CORNERS),  # where its present journey began
        ("seen", CORNERS),  # this frame's piece, if `spikes` is not 0
        ("velocity", np.int32, 2),  # per frame
        ("id", np.int32),  # NO_ID until it is first shown
        ("spikes", np.int32),
        ("evidence", np.int32),  # a running mean of `spikes` when seen, times EVIDENCE_FRAMES
        ("life", np.int32),  # frames that it may still go unseen
        ("trusted_frames", np.int32),  # for which its last journey still counts
        ("misfit", np.int32),  # the distance from `seen` to `box`, if it may host
        ("may_host", np.bool_),  # its piece could be that of two walkers, and is not yet shared
        ("fits", np.uint8),  # frames on end, up to STRONG_FITS, in which its piece was where it was expected
        ("is_strong", np.bool_),  # it has travelled steadily, as noise, lamps and foliage do not
    ],
    align=True,
)
STRIP_SET = np.dtype((np.uint64, (2, STRIPS)))  # by axis and strip, a bit for each track that touches the strip
REJECTED = np.dtype([(row.name, np.int64) for row in REJECTIONS])
TOTALS = np.dtype(
    [
        ("pieces_found", np.int64),  # in this frame
        ("piece_count", np.int64),  # of those, the ones kept
        ("track_count", np.int64),
        ("last_id", np.int64),
        ("frame", np.int64),  # the last that had a piece
        ("rejected", REJECTED),  # in all frames
    ],
    align=True,
)


class Layer(NamedTuple):
    """The build parameters, which the C has as macros."""

    width: int
    height: int
    window: int
    stride: int
    margin: int
    columns: int
    rows: int
    bins: int  # 0 if boxes are unions of windows
    bin_px: int
    max_objects: int  # pieces kept in a frame; as many tracks again may be without a piece of their own
    strip_shifts: tuple[int, int]


class Cells(NamedTuple):
    """The proposals. A cell is an index into these."""

    places: NDArray  # by cell and axis: its column and its row
    counts: NDArray  # by cell: its spikes by column bin, then by row bin


class Group(NamedTuple):
    """Fired cells that touch: the first `size` of the state's `group`."""

    size: int
    first: tuple[int, int]  # its outermost columns and rows
    last: tuple[int, int]


class State(NamedTuple):
    fired: NDArray  # by place: the cell that fired there, or NONE; a ring of empty places spares checks at the border
    group: NDArray  # cells
    sums: NDArray  # the bins of profiles: two rows for each depth
    peaks: NDArray  # by bin, for the search of a valley
    parts: NDArray  # a stack of those still to be cut
    pieces: NDArray
    heap: NDArray  # indices of `pieces`; those past the count lead to free slots
    tracks: NDArray  # oldest first
    hosts: NDArray  # indices of the tracks that have a piece
    strips: NDArray  # the index: a STRIP_SET for every SET_BITS tracks
    near: NDArray  # what the index last found
    totals: NDArray  # one record


@kernel
def sensor_px(layer: Layer, axis: int) -> int:
    return layer.width if axis == X else layer.height


@kernel
def is_upright(width: int, height: int) -> bool:
    """As a walker is, and neither half of a car."""
    return UPRIGHT_HEIGHT * width <= UPRIGHT_WIDTH * height
