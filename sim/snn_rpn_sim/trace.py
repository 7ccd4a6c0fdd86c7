"""What the golden model says should cross each boundary between the core's blocks."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from amaranth.lib import data

from snn_rpn_hdl.tokens import INPUT_WORD, OUTPUT_WORD, Token
from snn_rpn_model.convolution import Convolution
from snn_rpn_model.proposals import ProposalBuffer
from snn_rpn_model.refractory import Refractory
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import EVENT, Proposals, time_marker
from snn_rpn_model.spec.geometry import Axis
from snn_rpn_model.spec.words import Kind, OutputDecoder
from snn_rpn_model.timebase import Timebase
from snn_rpn_model.windows import Windows
from snn_rpn_sim.scenarios import Scenario, Word

Position = tuple[int, int]


class Step(NamedTuple):
    """All that one input word brings about, in this order."""

    closed_frame: int | None
    proposals: list[tuple[int, int, list[int]]]  # of that frame: column, row, counts
    ticks: int
    event: Position | None  # inside the sensor
    spike: Position | None  # through the refractory layer
    fired: list[Position]


class Trace:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.config = scenario, scenario.config

    @cached_property
    def input_words(self) -> list[int]:
        return [pack(INPUT_WORD, **word._replace(t=word.t % 2**32)._asdict()) for word in self.scenario.words]

    @cached_property
    def steps(self) -> list[Step]:
        config, steps = self.config, []
        timebase, refractory = Timebase(config, self.scenario.origin_us), Refractory(config)
        windows, convolution, buffer = Windows(config), Convolution(config), ProposalBuffer(config)
        ticks_to_rest = 0
        for word in self.scenario.words:
            frame, tick = timebase.frame, timebase.tick
            events = timebase.flush() if word.kind == Kind.FLUSH else timebase.feed(_as_event(word))
            spikes = refractory.feed(events)
            fired = convolution.feed(windows.feed(spikes))
            proposals = _listed(buffer.feed(spikes, fired))
            ticks = min(timebase.tick - tick, ticks_to_rest)  # the hardware skips those that change nothing
            ticks_to_rest = config.horizon_ticks + 1 if len(events.x) else ticks_to_rest - ticks
            steps.append(
                Step(
                    frame if timebase.frame != frame else None,
                    proposals,
                    ticks,
                    (word.x, word.y) if len(events.x) else None,
                    (word.x, word.y) if len(spikes.x) else None,
                    sorted(zip(fired.x.tolist(), fired.y.tolist(), strict=True)),
                )
            )
        return steps

    def tokens(self, layer: str) -> Iterator[tuple[Token, Any]]:
        """The stream of `event`s or of `spike`s, with its ticks and frames. A SPIKE comes with its step."""
        for step in self.steps:
            yield from [(Token.FRAME, None)] * (step.closed_frame is not None) + [(Token.TICK, None)] * step.ticks
            if getattr(step, layer):
                yield Token.SPIKE, step

    def pixels(self, layer: str) -> list[tuple[Any, ...]]:
        return [(kind, *getattr(step, layer)) if step else (kind,) for kind, step in self.tokens(layer)]

    def windows(self, pixel: Position) -> dict[str, Any]:
        """The fields of a window token, found by search rather than by division."""
        x, y = self.config.x, self.config.y
        (column, bin_x), (row, bin_y) = _cell(x, pixel[0]), _cell(y, pixel[1])
        cell = {"neuron": row * x.neurons + column, "bin_x": bin_x, "bin_y": bin_y}
        return {"x": _windows(x, pixel[0]), "y": _windows(y, pixel[1]), "cell": cell if self.config.bins else {}}


def _as_event(word: Word) -> np.ndarray:
    return np.array([(word.t, word.x, word.y, 0)], EVENT) if word.kind == Kind.EVENT else time_marker(word.t)


def _windows(axis: Axis, pixel: int) -> dict[str, int]:
    holders = [k for k in range(axis.neurons) if k * axis.stride <= pixel < k * axis.stride + axis.window]
    return {"last": holders[-1], "in_previous": len(holders) - 1}


def _cell(axis: Axis, pixel: int) -> tuple[int, int]:
    neuron = max((k for k in range(axis.neurons) if k * axis.stride + axis.margin <= pixel), default=0)
    return neuron, max(pixel - neuron * axis.stride - axis.margin, 0) // axis.bin_px


def pack(layout: data.Layout, **fields: Any) -> int:
    return layout.const(fields).as_bits()


def pack_pixel(layout: data.Layout, item: tuple[Any, ...]) -> int:
    return pack(layout, **dict(zip(("kind", "x", "y"), item, strict=False)))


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


def _listed(proposals: Proposals) -> list[tuple[int, int, list[int]]]:
    return [(int(proposal["column"]), int(proposal["row"]), proposal["counts"].tolist()) for proposal in proposals]
