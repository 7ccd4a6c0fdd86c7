"""What the clustering's files share, as snn_clustering.h and snn_private.h are for the C."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from snn_rpn_model.spec.clustering import FRACTION_BITS, ONE, REJECTIONS, STRIPS, TRUSTED_FRAMES, X, Y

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
        ("is_doubtful", np.bool_),  # one of them was at a shallow valley
        ("along", PROFILE, 2),  # by axis
    ],
    align=True,
)
PIECE = np.dtype(
    [
        ("box", CORNERS),
        ("hull", CORNERS),  # around the boxes of the tracks that have it
        ("spikes", np.int32),
        ("cells", np.int32),
        ("rank", np.int64),  # higher for more spikes, and then for the earlier piece
        ("owner", np.int32),  # the track that fits it best, or that it has joined, or NONE
        ("misfit", np.int32),  # of the owner
        ("is_shared", np.bool_),
        ("is_doubtful", np.bool_),  # a shallow valley cut it off, so only a track of its own keeps it apart
    ],
    align=True,
)
TRACK = np.dtype(
    [
        ("box", CORNERS),
        ("seen", CORNERS),  # this frame's pieces, if `spikes` is not 0; until they are matched, its gate
        ("start", CORNERS),  # where its present journey began
        ("landmark", CORNERS),  # where its last journey ended
        ("velocity", np.int32, 2),  # per frame
        ("pace", np.int32, 2),  # its velocity at the landmark
        ("piece", np.int32),  # the one that it has chosen, or NONE
        ("overlap", np.int32),  # of that piece with its gate
        ("spikes", np.int32),
        ("cells", np.int32),
        ("evidence", np.int32),  # a running mean of `spikes` when seen, times EVIDENCE_FRAMES
        ("density", np.int32),  # likewise of its spikes per pixel, out of ONE
        ("wobble", np.int32),  # a running mean of the distance from `seen` to `box`
        ("id", np.int32),  # NO_ID until it is first shown
        ("life", np.int32),  # frames that it may still go unseen; negative once it has ended
        ("unseen", np.int32),  # frames since it last had a piece
        ("age", np.uint8),  # frames in which it had a piece to itself, after its first, up to WOBBLE_FRAMES
        ("fits", np.uint8),  # of those, the latest that were where they were expected, up to JOURNEY_FITS
        ("since_journey", np.uint8),  # in frames, up to TRUSTED_FRAMES
        ("verdict", np.uint8),
        ("is_split", np.bool_),  # it holds two heavy pieces
        ("was_split", np.bool_),
        ("is_at_border", np.bool_),
        ("is_remnant", np.bool_),  # another track has gone on with its id
        ("is_strong", np.bool_),  # it has travelled steadily, as noise, lamps and foliage do not
    ],
    align=True,
)
BLOCK = np.dtype(  # a square of cells
    [
        ("level", np.int32),  # of the clutter, in 1/ONE**2 spikes of a cell
        ("surprises", np.int32),  # this frame's cells that are near the level or above it, and have no shelter
    ]
)
STRIP_SET = np.dtype((np.uint64, (2, STRIPS)))  # by axis and strip, a bit for each track that touches the strip
REJECTED = np.dtype([(row.name, np.int64) for row in REJECTIONS])
TOTALS = np.dtype(
    [
        ("pieces_found", np.int64),  # in this frame
        ("piece_count", np.int64),  # of those, the ones kept
        ("track_count", np.int64),
        ("last_id", np.int64),
        ("searches", np.int64),  # for a lost id, in this frame
        ("frame", np.int64),  # the last that had a proposal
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
    sheltered: NDArray  # by place: whether a steady track covers the cell that fired there
    blocks: NDArray  # by row and column
    group: NDArray  # cells
    sums: NDArray  # the bins of profiles: two rows for each depth
    peaks: NDArray  # by bin, for the search of a valley
    parts: NDArray  # a stack of those still to be cut
    pieces: NDArray
    heap: NDArray  # indices of `pieces`; those past the count lead to free slots
    tracks: NDArray  # oldest first
    strips: NDArray  # the index: a STRIP_SET for every SET_BITS tracks
    near: NDArray  # what the index last found
    totals: NDArray  # one record


@kernel
def sensor_px(layer: Layer, axis: int) -> int:
    return layer.width if axis == X else layer.height


@kernel
def fired_at(layer: Layer, column: int, row: int) -> int:
    """The index of a place in `fired`."""
    return (row + 1) * (layer.columns + 2) + column + 1


@kernel
def clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


@kernel
def share_of(value: int, share: int) -> int:
    """`share` is out of ONE."""
    return (value * share + ONE // 2) >> FRACTION_BITS


@kernel
def size(box: np.void, axis: int) -> int:
    return box["high"][axis] - box["low"][axis]


@kernel
def girth(box: np.void) -> int:
    return size(box, X) + size(box, Y)


@kernel
def overlap(one: np.void, other: np.void, axis: int) -> int:
    """Negative for a gap."""
    return min(one["high"][axis], other["high"][axis]) - max(one["low"][axis], other["low"][axis])


@kernel
def distance(one: np.void, other: np.void) -> int:
    """How far the four edges of one box are from another's, in all."""
    across = abs(one["low"][X] - other["low"][X]) + abs(one["high"][X] - other["high"][X])
    return across + abs(one["low"][Y] - other["low"][Y]) + abs(one["high"][Y] - other["high"][Y])


@kernel
def has_travelled(track: np.void) -> bool:
    return track["since_journey"] < TRUSTED_FRAMES
