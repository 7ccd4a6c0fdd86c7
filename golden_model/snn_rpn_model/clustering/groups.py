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
    steps = np.array([-pitch, -1, 1, pitch, -pitch - 1, -pitch + 1, pitch - 1, pitch + 1])[: 8 if by_corners else 4]
    places = ((proposals.row + 1) * pitch + proposals.column + 1).astype(np.uint32)
    frames = proposals.frame
    unclaimed = np.full((rows + 2) * pitch, NONE)
    members, bounds = np.empty(len(frames) + 1, np.int64), np.zeros(len(frames) + 1, np.int64)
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
            place = np.int64(places[np.uint64(members[np.uint64(visited)])])
            for step in steps:
                found = unclaimed[np.uint64(place + step)]
                members[np.uint64(claimed)], unclaimed[np.uint64(place + step)] = found, NONE  # kept only if found
                claimed += found != NONE
            visited += 1
        groups += 1
        bounds[groups] = claimed
    return Groups(members[:-1], bounds[: groups + 1])
