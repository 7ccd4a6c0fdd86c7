"""Proposals that touch in one frame form a group."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn_model.proposals import ProposalFields

NONE = -1


class Groups(NamedTuple):
    """Group k is the proposals `members[bounds[k] : bounds[k + 1]]`. The first proposals are in order."""

    members: NDArray[np.int64]
    bounds: NDArray[np.int64]


@njit(cache=True, nogil=True)
def find_groups(proposals: ProposalFields, columns: int, rows: int, by_corners: bool) -> Groups:
    """Neurons touch if they share a side or, with `by_corners`, a corner."""
    pitch = columns + 2  # a ring of places that stay empty spares the checks at the border
    steps = (-pitch, -1, 1, pitch, -pitch - 1, -pitch + 1, pitch - 1, pitch + 1)
    places = (proposals.row.astype(np.int64) + 1) * pitch + proposals.column + 1
    frames = proposals.frame
    unclaimed = np.full((rows + 2) * pitch, NONE)
    members, bounds = np.empty(len(frames), np.int64), np.zeros(len(frames) + 1, np.int64)
    placed = claimed = groups = 0
    for seed in range(len(frames)):
        while placed < len(frames) and frames[placed] == frames[seed]:
            unclaimed[places[placed]] = placed
            placed += 1
        if unclaimed[places[seed]] == NONE:
            continue
        unclaimed[places[seed]] = NONE
        members[claimed], visited = seed, claimed
        claimed += 1
        while visited < claimed:
            for direction in range(8 if by_corners else 4):
                neighbour = places[members[visited]] + steps[direction]
                if unclaimed[neighbour] != NONE:
                    members[claimed], unclaimed[neighbour] = unclaimed[neighbour], NONE
                    claimed += 1
            visited += 1
        groups += 1
        bounds[groups] = claimed
    return Groups(members, bounds[: groups + 1])
