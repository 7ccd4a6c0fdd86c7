"""What goes into the AXI wrapper, and what the golden model says must come out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from snn_rpn_model.clustering import Clustering
from snn_rpn_model.encoders import make_encoder
from snn_rpn_model.network import Network
from snn_rpn_model.plain.intake import Intake, Word
from snn_rpn_model.plain.view import PlainView
from snn_rpn_model.spec.axi import InputPort
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import BOX, EVENT, OUTSIDE, Boxes, Events, Proposals
from snn_rpn_model.spec.registers import REGISTERS
from snn_rpn_model.spec.softcore import encode_boxes, on_softcore
from snn_rpn_model.spec.view_registers import view_registers
from snn_rpn_model.spec.words import MAX_STEP_US, Kind, encode_proposals, pack_words
from snn_rpn_model.timebase import Timebase
from snn_rpn_sim import scenarios

Inputs = list[int | None]  # TDATA; None stands for a write to the flush register


@dataclass(frozen=True)
class Vectors:
    inputs: Inputs
    packets: list[list[int]]  # one for each frame that closes
    registers: dict[str, int]  # as they read afterwards
    boxes: Boxes


def make_vectors(
    scenario: scenarios.Scenario, port: InputPort, finds_origin: bool = False, sends_boxes: bool = False
) -> Vectors:
    """With `finds_origin`, the scenario's origin is left unwritten, for the wrapper to take from the first event."""
    first_us = scenario.words[0].t
    wrapped_us = first_us - first_us % 2**port.words.stamp.bits
    origin_us = None if finds_origin else scenario.origin_us - wrapped_us
    return answer(scenario.config, port, encode(scenario.words, port), origin_us, sends_boxes)


def encode(words: Sequence[scenarios.Word], port: InputPort, period_us: int | None = None) -> Inputs:
    """Stamps stay as they are, even out of order. Time-high words are as few as may be, unless a period is given."""
    if port.format == "events":
        return [*pack_words(*np.array([word[:4] for word in words]).T).tolist()]
    period_us = period_us or min(2 ** (port.words.stamp.wrap_bits - 1), MAX_STEP_US)
    encoder, inputs = make_encoder(port, period_us, aligned=False), []
    for kind, group in groupby(words, lambda word: word.kind):
        if kind == Kind.EVENT:
            inputs += encoder.encode(np.array([(*word[:3], word.y % 2) for word in group], EVENT)).tolist()
            continue
        for word in group:
            inputs += [None] if kind == Kind.FLUSH else encoder.advance(word.t).tolist()
    return inputs


def answer(
    config: Config, port: InputPort, inputs: Inputs, origin_us: int | None = None, sends_boxes: bool = False
) -> Vectors:
    """For any stream, sound or not. Without an origin, the wrapper takes it from the first event."""
    intake = Intake(port, config.frame_us)
    words = [word for data in inputs for word in intake.feed(data)]
    if origin_us is None:
        first = next(index for index, word in enumerate(words) if word.kind == Kind.EVENT)
        origin_us = words[first].t - words[first].t % 2**32 % config.frame_us
        words = [word for word in words[:first] if word.kind == Kind.FLUSH] + words[first:]

    clustering = Clustering(on_softcore(config) if sends_boxes else config, origin_us)
    view, packets, boxes = PlainView(config.view), [], [np.empty(0, BOX)]
    for frame, proposals in _closed_frames(config, origin_us, view, words):
        boxes.append(clustering.feed(proposals))
        records = encode_boxes(config, boxes[-1]) if sends_boxes else encode_proposals(config, proposals)
        packets.append([*records.ravel().tolist(), frame])
    counts = {name: count for name, count in view.stats.items() if name in REGISTERS | view_registers(config)}
    registers = {"origin_us": origin_us % 2**32} | counts
    return Vectors(inputs, packets, registers | intake.counts, np.concatenate(boxes))


def events_after_each(config: Config, port: InputPort, inputs: Inputs) -> list[int]:
    """What the `events` register comes to read once each word has been sent."""
    intake, view, readings = Intake(port, config.frame_us), PlainView(config.view), []
    for data in inputs:
        _events(view, intake.feed(data))
        readings.append(view.stats["events"])
    return readings


def _closed_frames(
    config: Config, origin_us: int, view: PlainView, words: list[Word]
) -> Iterator[tuple[int, Proposals]]:
    """The network tells only of frames with proposals, so a timebase beside it lists the empty ones too."""
    network, timebase = Network(config, origin_us), Timebase(config, origin_us)
    opened, found = {timebase.frame}, []
    for flushes, group in groupby(words, lambda word: word.kind == Kind.FLUSH):
        events = _events(view, list(group))
        for _ in range(len(events) if flushes else 1):
            found.append(network.flush() if flushes else network.feed(events))
            opened.update((timebase.flush() if flushes else timebase.feed(events)).runs["frame"].tolist())
    proposals = np.concatenate(found)
    return ((frame, proposals[proposals["frame"] == frame]) for frame in sorted(opened)[:-1])


def _events(view: PlainView, words: list[Word]) -> Events:
    """A word that is no event, or an event that the view keeps out, becomes one that no pixel gets."""
    places = [[view.see(x, word.y) for x in word.columns] if word.kind == Kind.EVENT else [None] for word in words]
    rows = ((word.t, *(place or (OUTSIDE, 0)), 0) for word, seen in zip(words, places, strict=True) for place in seen)
    return np.array(list(rows), EVENT)
