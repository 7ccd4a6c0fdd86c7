"""What the plain model says should cross each boundary between the core's blocks."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import Any

import numpy as np
from amaranth.lib import data

from snn_rpn_hdl.tokens import INPUT_WORD, OUTPUT_WORD, Token, input_word
from snn_rpn_model.plain import PlainNetwork, Step
from snn_rpn_model.plain.convolution import windows_of
from snn_rpn_model.plain.proposals import cell_and_bin
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import EVENT, Proposals
from snn_rpn_model.spec.geometry import Axis, Place
from snn_rpn_model.spec.registers import COUNTERS
from snn_rpn_model.spec.words import VECTOR_PIXELS, Kind, OutputDecoder, record_words
from snn_rpn_sim.checksums import CHECKSUMS, SummingConvolution
from snn_rpn_sim.masks import draw_masks, single_events
from snn_rpn_sim.scenarios import Scenario, Word

PIXEL_FIELDS, PROPOSAL_FIELDS = ("kind", "x", "y"), ("column", "row", "counts")


def with_masks(scenario: Scenario, random: Random) -> tuple[list[int], Scenario]:
    """Input words for a core with several lanes, and the scenario that they amount to."""
    vectors = np.array([(word.t, word.x, word.y, 0) for word in scenario.words], EVENT)
    kinds = np.array([word.kind for word in scenario.words])
    vectors["x"], masks = draw_masks(np.random.default_rng(random.getrandbits(64)), vectors["x"], crowded=0.3)
    words = [
        pack(input_word(VECTOR_PIXELS), t=t % 2**32, x=x, y=y, kind=kind, mask=mask)
        for (t, x, y, _), kind, mask in zip(vectors.tolist(), kinds.tolist(), masks.tolist(), strict=True)
    ]
    events, kinds = single_events(vectors, kinds, masks)
    singles = [Word(t, x, y, Kind(kind)) for (t, x, y, _), kind in zip(events.tolist(), kinds, strict=True)]
    return words, replace(scenario, words=singles)


class Trace:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.config = scenario, scenario.config
        self._network = PlainNetwork(scenario.config, scenario.origin_us)
        self._network.neurons = self._neurons = SummingConvolution(scenario.config)

    @cached_property
    def input_words(self) -> list[int]:
        return [pack(INPUT_WORD, **word._replace(t=word.t % 2**32)._asdict()) for word in self.scenario.words]

    @cached_property
    def steps(self) -> list[Step]:
        return [self._step(word) for word in self.scenario.words]

    @property
    def registers(self) -> dict[str, int]:
        """The counters and the background, as they read after the last word."""
        assert self.steps  # runs the model
        wrapped = {row.name: self._network.stats[row.name] % 2 ** row.bits(self.config) for row in COUNTERS}
        return wrapped | {"background": self._network.neurons.background.median}

    @property
    def checksums(self) -> dict[str, int]:
        assert self.steps  # runs the model
        return {name: self._neurons.checksums[name] % 2**bits for name, bits in CHECKSUMS.members.items()}

    def _step(self, word: Word) -> Step:
        if word.kind == Kind.EVENT:
            return self._network.event(word.t, word.x, word.y)
        return self._network.advance(word.t) if word.kind == Kind.TIME else self._network.flush()

    def tokens(self, layer: str) -> Iterator[tuple[Token, Any]]:
        """The stream of `event`s or of `spike`s, with its ticks and frames. A SPIKE comes with its step."""
        for step in self.steps:
            yield from [(Token.FRAME, None)] * (step.closed_frame is not None) + [(Token.TICK, None)] * step.ticks
            if getattr(step, layer):
                yield Token.SPIKE, step

    def pixels(self, layer: str) -> list[tuple[Any, ...]]:
        return [(kind, *getattr(step, layer)) if step else (kind,) for kind, step in self.tokens(layer)]

    def windows(self, pixel: Place) -> dict[str, Any]:
        """The fields of a window token."""
        x, y = self.config.x, self.config.y
        (column, bin_x), (row, bin_y) = cell_and_bin(x, pixel[0]), cell_and_bin(y, pixel[1])
        cell = {"neuron": row * x.neurons + column, "bin_x": bin_x, "bin_y": bin_y}
        return {"x": _windows(x, pixel[0]), "y": _windows(y, pixel[1]), "cell": cell if self.config.bins else {}}


def _windows(axis: Axis, pixel: int) -> dict[str, int]:
    holders = windows_of(axis, pixel)
    return {"last": holders[-1], "in_previous": len(holders) - 1}


def pack(layout: data.Layout, **fields: Any) -> int:
    return layout.const(fields).as_bits()


def pack_pixel(layout: data.Layout, item: tuple[Any, ...]) -> int:
    return pack(layout, **dict(zip(PIXEL_FIELDS, item, strict=False)))


def unpack_pixel(layout: data.Layout, bits: int) -> tuple[Any, ...]:
    token = layout.from_bits(bits)
    return (token.kind, token.x, token.y) if token.kind == Token.SPIKE else (token.kind,)


def unpack_frames(config: Config, words: list[int]) -> list[tuple[int, list[tuple[int, int, list[int]]]]]:
    """The core's output words as each frame's number and proposals."""
    frames, decoder, start = [], OutputDecoder(config), 0
    for stop, word in enumerate(words, 1):
        if OUTPUT_WORD.from_bits(word).last:
            proposals = _listed(decoder.decode(np.array(words[start:stop]).astype(np.uint32)))
            frames.append((decoder.frame, proposals))
            start = stop
    assert start == len(words), "the last frame has no end"
    return frames


def frame_items(frames: list[tuple[int, Any]]) -> list[dict[str, Any]]:
    """Each record and each frame's end, with its fields named."""
    return [
        item
        for number, proposals in frames
        for item in (*(dict(zip(PROPOSAL_FIELDS, found, strict=True)) for found in proposals), {"frame": number})
    ]


def item_clocks(config: Config, words: list[int], clocks: list[int]) -> list[int]:
    """The clock of the last word of each of `frame_items`."""
    ends, words_so_far = [], 0
    for word, clock in zip(words, clocks, strict=True):
        words_so_far += 1
        if OUTPUT_WORD.from_bits(word).last or words_so_far == record_words(config):
            ends.append(clock)
            words_so_far = 0
    return ends


def fields_of(value: Any, path: str = "") -> dict[str, Any]:
    """The fields of a struct's constant, and of the structs within it."""
    if not isinstance(value, data.Const) or not isinstance(value.shape(), data.StructLayout):
        return {path: value}
    parts = (fields_of(value[name], f"{path}.{name}".lstrip(".")) for name in value.shape().members)
    return {name: field for part in parts for name, field in part.items()}


def _listed(proposals: Proposals) -> list[tuple[int, int, list[int]]]:
    return [(int(proposal["column"]), int(proposal["row"]), proposal["counts"].tolist()) for proposal in proposals]
