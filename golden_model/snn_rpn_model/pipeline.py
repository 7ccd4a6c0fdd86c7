"""Runs layers over many events: a block at a time, and on two cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

import numpy as np

from snn_rpn_model.spec.formats import Events

BLOCK_EVENTS = 1 << 18  # keeps what passes between the layers in the processor's cache
SHORT_EVENTS = 1 << 17  # up to this, a second thread costs more than it saves

Stage = Callable[[Any], Any]


def blocks_of(events: Events) -> list[Events]:
    """Of equal length, and as many for one thread as for the other, unless the events are few."""
    if len(events) <= SHORT_EVENTS:
        return [events]
    return np.array_split(events, 2 * -(-len(events) // (2 * BLOCK_EVENTS)))


def run_stages(blocks: Iterator[Any], stages: Sequence[Stage]) -> list[Any]:
    """Each stage gets every block, in order, from the stage before it. Gives what the last one makes of them."""
    _keep_freed_memory()
    results: list[Any] = []
    stages = [*stages, results.append]
    mine, theirs = SimpleQueue[bool](), SimpleQueue[bool]()
    for _ in range(1 + len(stages)):
        mine.put(True)  # the first block waits for none
    with ThreadPoolExecutor(1) as thread:
        try:
            other = thread.submit(_take_turns, blocks, stages, theirs, mine)
            other.add_done_callback(lambda _: mine.put(False))
            _take_turns(blocks, stages, mine, theirs)
        finally:
            theirs.put(False)
    other.result()
    return results


def _take_turns(
    blocks: Iterator[Any], stages: Sequence[Stage], my_turn: SimpleQueue[bool], their_turn: SimpleQueue[bool]
) -> None:
    """Two threads take alternate blocks through all the stages. One enters a stage when the other has left it.

    A turn of `False` says that the other has stopped: at the end, or for an error or an interrupt.
    """
    while my_turn.get() and (item := next(blocks, None)) is not None:
        their_turn.put(True)
        for stage in stages:
            if not my_turn.get():
                return
            item = stage(item)
            their_turn.put(True)


def _keep_freed_memory() -> None:
    """Once glibc has seen this much freed at once, it keeps what is freed.

    Otherwise it maps each block's arrays afresh, which can take longer than all the stages.
    """
    np.empty(30 << 20, np.uint8)
