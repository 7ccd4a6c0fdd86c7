"""Stimulus for a core with several lanes: input words gain masks, and the model gets the events in them."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from snn_rpn_model.spec.formats import OUTSIDE, Events
from snn_rpn_model.spec.words import VECTOR_PIXELS, Kind


def draw_masks(rng: Generator, x: NDArray, crowded: float) -> tuple[NDArray, NDArray[np.uint32]]:
    """A first column and a mask for each column `x`, which most of them hold. Some are aligned, and a few empty.

    With `crowded` at 1, a fifth of them hold more events, or are full.
    """
    count, lanes = len(x), np.arange(VECTOR_PIXELS)
    lane = np.minimum(np.where(rng.random(count) < 0.5, x % VECTOR_PIXELS, rng.choice(lanes, count)), x)
    shares = rng.choice([0, 1, 0.1], count, p=[0.8, 0.05, 0.15]) * (rng.random(count) < crowded)
    bits = (rng.random((count, VECTOR_PIXELS)) < shares[:, None]) | (lanes == lane[:, None])
    bits[rng.random(count) < 0.02] = False
    return x - lane, np.packbits(bits, axis=1, bitorder="little").view("<u4").ravel()


def single_events(vectors: Events, kinds: NDArray, masks: NDArray[np.uint32]) -> tuple[Events, NDArray]:
    """The same stream with one event to a word, and its kinds. An empty vector only tells the time."""
    kinds = np.where((kinds == Kind.EVENT) & (masks == 0), Kind.TIME, kinds).astype(kinds.dtype)
    bits = np.where(kinds == Kind.EVENT, masks, 1)[:, None] >> np.arange(VECTOR_PIXELS) & 1
    word, lane = np.nonzero(bits)
    events = vectors[word]
    events["x"] = np.minimum(events["x"] + lane, OUTSIDE)
    return events, kinds[word]
