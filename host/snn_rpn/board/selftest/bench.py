"""Runs a trial on a board and on the model, and compares each word."""

from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from snn_rpn.board.selftest.trials import Trial
from snn_rpn.board.session import Frame, Session
from snn_rpn.board.transport import Transport
from snn_rpn_model.clustering import Clustering
from snn_rpn_model.network import Network
from snn_rpn_model.spec.background import GRADE_BITS, STORED_THRESHOLD_BITS
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.link import CommandEncoder
from snn_rpn_model.spec.registers import ALLOWANCE_TABLE
from snn_rpn_model.spec.softcore import encode_boxes
from snn_rpn_model.spec.words import encode_proposals

NO_ALLOWANCE = 1 << STORED_THRESHOLD_BITS  # no threshold, and nothing is taken off a count


@dataclass(frozen=True)
class Outcome:
    frames: list[Frame]  # the board's
    expected: list[Frame]  # the model's
    difference: str | None  # the first

    @property
    def words(self) -> int:
        return sum(map(len, self.expected))


class _TrialSession(Session):
    def _check_build(self, *_: object) -> None:
        """A trial's events pass no view, so it may have a dead time that the board's view was not built for."""


class Bench:
    def __init__(self, transport: Transport, config: Config) -> None:
        self._transport = transport
        transport.open()
        session = Session(transport, config, 0)
        self.sends_boxes = session.sends_boxes
        self.config = replace(config, max_objects=session.stats.get("softcore_objects", config.max_objects))

    def start(self, config: Config) -> Session:
        self._transport.open()
        return _TrialSession(self._transport, config, 0)

    def run(self, trial: Trial) -> Outcome:
        expected, counts = self._model(trial)  # first, as the board would not wait while Numba compiles
        session, encoder = self.start(trial.config), CommandEncoder(trial.config, 0)
        if trial.config.adapts and not trial.learns:
            for grade in range(2**GRADE_BITS):
                session.write(ALLOWANCE_TABLE + grade, NO_ALLOWANCE)
        frames = session.run(encoder.events(trial.events) + encoder.flush(), len(expected))
        return Outcome(frames, expected, _wrong_word(frames, expected) or _wrong_count(session.stats, counts))

    def _model(self, trial: Trial) -> tuple[list[Frame], dict[str, int]]:
        config = trial.config
        network = Network(config if trial.learns else replace(config, deviations=0), 0)
        items = np.concatenate([network.feed(trial.events), network.flush()])
        if self.sends_boxes:
            items = Clustering(config, 0).feed(items)
        records = (encode_boxes if self.sends_boxes else encode_proposals)(config, items)
        numbers = np.unique(np.append(trial.events["t"] // config.frame_us + 1, 1)).astype(np.uint32)
        counts = {name: count for name, count in network.stats.items() if trial.learns or name != "saturated_frames"}
        return [np.append(records[items["frame"] == number], number) for number in numbers], counts


def _wrong_word(frames: list[Frame], expected: list[Frame]) -> str | None:
    for ours, theirs in zip(expected, frames, strict=False):
        if not np.array_equal(ours, theirs):
            pairs = enumerate(zip_longest(theirs.tolist(), ours.tolist()))
            place, words = next((place, words) for place, words in pairs if words[0] != words[1])
            sent, due = ("nothing" if word is None else f"{word:#010x}" for word in words)
            return f"word {place:,} of frame {ours[-1]} is {sent}, where the model has {due}"
    return None if len(frames) == len(expected) else f"{len(frames)} frames came, where the model has {len(expected)}"


def _wrong_count(stats: dict[str, int], counts: dict[str, int]) -> str | None:
    wrong = (name for name in counts if stats.get(name, counts[name]) != counts[name])
    return next((f"{name} is {stats[name]:,}, where the model has {counts[name]:,}" for name in wrong), None)
