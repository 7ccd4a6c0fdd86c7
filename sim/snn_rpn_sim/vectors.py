"""What goes into the AXI wrapper, and what the golden model says must come out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from snn_rpn_model.clustering import Clustering
from snn_rpn_model.network import Network
from snn_rpn_model.spec.axi import EVT2_PIXEL_FIELDS, INPUT_BITS, Evt2Type
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import BOX, EVENT, OUTSIDE, Boxes, Proposals
from snn_rpn_model.spec.softcore import encode_boxes, on_softcore
from snn_rpn_model.spec.words import INPUT_FIELDS, Kind, encode_proposals
from snn_rpn_model.timebase import Timebase
from snn_rpn_sim.scenarios import Scenario, Word

_TIME_HIGH_FIELDS = {"time_high": INPUT_BITS["evt2"] - EVT2_PIXEL_FIELDS["type"], "type": EVT2_PIXEL_FIELDS["type"]}


@dataclass(frozen=True)
class Vectors:
    inputs: list[int | None]  # TDATA; None stands for a write to the flush register
    packets: list[list[int]]  # one for each frame that closes
    registers: dict[str, int]  # as they read afterwards
    boxes: Boxes


def make_vectors(
    scenario: Scenario, input_format: str, finds_origin: bool = False, sends_boxes: bool = False
) -> Vectors:
    """With `finds_origin`, the scenario's origin is left unwritten, for the wrapper to take from the first event."""
    inputs: list[int | None]
    if input_format == "evt2":
        inputs, words = _as_evt2(scenario.words)
    else:
        inputs, words = [_pack(INPUT_FIELDS, **word._asdict()) for word in scenario.words], scenario.words
    config, origin_us = scenario.config, scenario.origin_us
    if finds_origin:
        first = next(index for index, word in enumerate(words) if word.kind == Kind.EVENT)
        origin_us = words[first].t - words[first].t % 2**32 % config.frame_us
        words = [word for word in words[:first] if word.kind == Kind.FLUSH] + words[first:]

    clustering = Clustering(on_softcore(config) if sends_boxes else config, origin_us)
    packets, boxes = [], [np.empty(0, BOX)]
    for frame, proposals in _closed_frames(config, origin_us, words):
        boxes.append(clustering.feed(proposals))
        records = encode_boxes(config, boxes[-1]) if sends_boxes else encode_proposals(config, proposals)
        packets.append([*records.ravel().tolist(), frame])
    outside = [word.x >= config.width or word.y >= config.height for word in words if word.kind == Kind.EVENT]
    registers = {"origin_us": origin_us % 2**32, "events": len(outside), "dropped": sum(outside)}
    return Vectors(inputs, packets, registers, np.concatenate(boxes))


def _closed_frames(config: Config, origin_us: int, words: list[Word]) -> Iterator[tuple[int, Proposals]]:
    """The network tells only of frames with proposals, so a timebase beside it lists the empty ones too."""
    network, timebase = Network(config, origin_us), Timebase(config, origin_us)
    opened, found = {timebase.frame}, []
    for flushes, group in groupby(words, lambda word: word.kind == Kind.FLUSH):
        events = np.array([(t, x if kind == Kind.EVENT else OUTSIDE, y, 0) for t, x, y, kind in group], EVENT)
        for _ in range(len(events) if flushes else 1):
            found.append(network.flush() if flushes else network.feed(events))
            opened.update((timebase.flush() if flushes else timebase.feed(events)).runs["frame"].tolist())
    proposals = np.concatenate(found)
    return ((frame, proposals[proposals["frame"] == frame]) for frame in sorted(opened)[:-1])


def _as_evt2(words: list[Word]) -> tuple[list[int | None], list[Word]]:
    """The stream that a camera would send, and what it means, since each TIME_HIGH tells the time too."""
    stream: list[int | None] = []
    meaning, time_high = [], None
    for word in words:
        if word.kind == Kind.FLUSH:
            stream.append(None)
            meaning.append(word)
            continue
        high, low = divmod(word.t, 2 ** EVT2_PIXEL_FIELDS["time_low"])
        if high != time_high or word.kind == Kind.TIME:
            time_high = high
            stream.append(_pack(_TIME_HIGH_FIELDS, time_high=high, type=Evt2Type.TIME_HIGH))
            meaning.append(Word(word.t - low, kind=Kind.TIME))
        if word.kind == Kind.EVENT:
            x, y = (min(getattr(word, axis), 2 ** EVT2_PIXEL_FIELDS[axis] - 1) for axis in "xy")
            polarity = (Evt2Type.OFF, Evt2Type.ON)[len(stream) % 2]
            stream.append(_pack(EVT2_PIXEL_FIELDS, x=x, y=y, time_low=low, type=polarity))
            meaning.append(Word(word.t, x, y))
    return stream, meaning


def _pack(widths: dict[str, int], **fields: int) -> int:
    """Each field wraps to its width."""
    word = 0
    for name, bits in reversed(widths.items()):
        word = word << bits | fields[name] % 2**bits
    return word
