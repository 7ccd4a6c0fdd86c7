"""What goes into the AXI wrapper, and what the golden model says must come out."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from amaranth.lib import data

from snn_rpn_model.clustering import Clustering
from snn_rpn_model.spec.axi import EVT2_PIXEL_FIELDS, Evt2Type
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import BOX, Boxes, proposal_dtype
from snn_rpn_model.spec.softcore import BOX_FIELDS, BOX_WORDS
from snn_rpn_model.spec.words import OUTPUT_BITS, POSITION_BITS, Kind, record_words
from snn_rpn_sim.scenarios import Scenario, Word
from snn_rpn_sim.trace import Trace, pack

_EVT2_PIXEL = data.StructLayout(EVT2_PIXEL_FIELDS)
_TYPE_SHIFT, _TIME_LOW_BITS = _EVT2_PIXEL["type"].offset, EVT2_PIXEL_FIELDS["time_low"]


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
        inputs, words = [*Trace(scenario).input_words], scenario.words
    config, origin_us = scenario.config, scenario.origin_us
    if finds_origin:
        first = next(index for index, word in enumerate(words) if word.kind == Kind.EVENT)
        origin_us = words[first].t - words[first].t % 2**32 % config.frame_us
        words = [word for word in words[:first] if word.kind == Kind.FLUSH] + words[first:]

    steps = Trace(replace(scenario, words=words, origin_us=origin_us)).steps
    events = sum(word.kind == Kind.EVENT for word in words)
    dropped = events - sum(step.event is not None for step in steps)
    registers = {"origin_us": origin_us % 2**32, "events": events, "dropped": dropped}

    clustering, packets, boxes = Clustering(config, origin_us), [], [np.empty(0, BOX)]
    for frame, proposals in ((step.closed_frame, step.proposals) for step in steps if step.closed_frame):
        rows = [(frame, row, column, counts) for column, row, counts in proposals]
        boxes.append(clustering.feed(np.array(rows, proposal_dtype(config))))
        records = map(_box_record, boxes[-1]) if sends_boxes else (_record(config, *each) for each in proposals)
        packets.append([*chain.from_iterable(records), frame])
    return Vectors(inputs, packets, registers, np.concatenate(boxes))


def _as_evt2(words: list[Word]) -> tuple[list[int | None], list[Word]]:
    """The stream that a camera would send, and what it means, since each TIME_HIGH tells the time too."""
    stream: list[int | None] = []
    meaning, time_high = [], None
    for word in words:
        if word.kind == Kind.FLUSH:
            stream.append(None)
            meaning.append(word)
            continue
        high, low = divmod(word.t, 2**_TIME_LOW_BITS)
        if high != time_high or word.kind == Kind.TIME:
            time_high = high
            stream.append(Evt2Type.TIME_HIGH << _TYPE_SHIFT | high % 2**_TYPE_SHIFT)
            meaning.append(Word(word.t - low, kind=Kind.TIME))
        if word.kind == Kind.EVENT:
            x, y = (min(getattr(word, axis), 2 ** EVT2_PIXEL_FIELDS[axis] - 1) for axis in "xy")
            stream.append(pack(_EVT2_PIXEL, x=x, y=y, time_low=low, type=(Evt2Type.OFF, Evt2Type.ON)[len(stream) % 2]))
            meaning.append(Word(word.t, x, y))
    return stream, meaning


def _record(config: Config, column: int, row: int, counts: list[int]) -> list[int]:
    packed_counts = sum(count << n * config.count_bits for n, count in enumerate(counts))
    return _split(column | row << POSITION_BITS | packed_counts << 2 * POSITION_BITS, record_words(config))


def _box_record(box: np.void) -> list[int]:
    fields = {name: int(box[name]) for name in "xywh"} | {"score": round(100 * float(box["score"]))}
    return _split(pack(data.StructLayout(BOX_FIELDS), **fields), BOX_WORDS)


def _split(record: int, words: int) -> list[int]:
    return [(record >> n * OUTPUT_BITS) % 2**OUTPUT_BITS for n in range(words)]
