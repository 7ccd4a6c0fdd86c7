"""Runs layers over a long array of events: a block at a time, and on two cores."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import chain
from queue import SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.spec.formats import Events

BLOCK_EVENTS = 1 << 18  # keeps what passes between the layers in the processor's cache
SHORT_EVENTS = 1 << 17  # up to this, a second thread costs more than it saves

Stage = Callable[[Any], Any]


def run_stages(events: Events, stages: Sequence[Stage]) -> NDArray[np.void]:
    """Each stage gets every block, in order, from the stage before it. Joins the records that the last one gives."""
    if len(events) <= SHORT_EVENTS:
        return reduce(lambda item, stage: stage(item), stages, events)
    blocks = np.array_split(events, 2 * -(-len(events) // (2 * BLOCK_EVENTS)))
    mine, theirs = SimpleQueue[bool](), SimpleQueue[bool]()
    for _ in stages:
        mine.put(True)  # the first block waits for none
    with ThreadPoolExecutor(1) as thread:
        try:
            odd = thread.submit(_take_turns, blocks[1::2], stages, theirs, mine)
            odd.add_done_callback(lambda _: mine.put(False))
            even = _take_turns(blocks[::2], stages, mine, theirs)
        finally:
            theirs.put(False)
    return join_records(chain.from_iterable(zip(even, odd.result(), strict=True)), even[0].dtype)


def _take_turns(
    blocks: Sequence[Any], stages: Sequence[Stage], my_turn: SimpleQueue[bool], their_turn: SimpleQueue[bool]
) -> list[NDArray[np.void]]:
    """Two threads take alternate blocks through all the stages. One enters a stage when the other has left it.

    A turn of `False` says that the other has stopped, as after an error or an interrupt.
    """
    results = []
    for item in blocks:
        for stage in stages:
            if not my_turn.get():
                return []
            item = stage(item)
            their_turn.put(True)
        results.append(item)
    return results


def join_records(parts: Iterable[NDArray[np.void]], dtype: np.dtype) -> NDArray[np.void]:
    """NumPy copies opaque records many times faster than field by field."""
    opaque = np.dtype((np.void, dtype.itemsize))
    views = [part.view(opaque) for part in parts] or [np.empty(0, opaque)]
    return (views[0] if len(views) == 1 else np.concatenate(views)).view(dtype)
