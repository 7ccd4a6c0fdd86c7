"""One seed: builds its core, and plays episodes on the RTL and on the model until they differ or enough have passed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from traceback import format_exception

import numpy as np
from numpy.typing import NDArray

from snn_rpn_hdl.core import Core
from snn_rpn_model.network import Network
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import OUTSIDE, Proposals
from snn_rpn_model.spec.registers import COUNTERS
from snn_rpn_model.spec.words import Kind, OutputDecoder, pack_words
from snn_rpn_model.timebase import Timebase
from snn_rpn_sim.compiled import CoreFault, Harness, compile_core
from snn_rpn_sim.difference import first_difference
from snn_rpn_sim.soak.configs import FABRICS, draw_build
from snn_rpn_sim.soak.episodes import Episode, draw_episode
from snn_rpn_sim.trace import PROPOSAL_FIELDS

WAVE_CLOCKS = 20_000  # before a failure

Frame = tuple[int, Proposals]


@dataclass
class Trial:
    seed: int
    build: Config
    fabric: str
    lanes: int
    totals: Counter[str] = field(default_factory=Counter)  # of what was compared
    failure: str = ""
    waves: Path | None = None

    @property
    def shape(self) -> str:
        parameters = self.build.build_parameters | {"fabric": self.fabric, "lanes": self.lanes}
        return " ".join(f"{name}={value}" for name, value in parameters.items())


def run_trial(seed: int, events: int, waves: Path | None = None) -> Trial:
    """Compares at least `events`. A failure is run again to write `waves`, if given. Nothing is cached."""
    trial = Trial(seed, *draw_build(Random(seed)))
    try:
        _attempt(trial, events)
        if trial.failure and waves:
            waves.parent.mkdir(parents=True, exist_ok=True)
            _attempt(replace(trial, totals=Counter()), events, waves, trial.totals["clocks"])
            trial.waves = waves
    except Exception as error:  # a core that does not build fails its own seed, not the whole run
        trial.failure += "".join(format_exception(error, limit=-3)).rstrip()
    return trial


def _attempt(trial: Trial, events: int, waves: Path | None = None, failing_clock: int = 0) -> None:
    random = Random(trial.seed)
    build, fabric, lanes = draw_build(random)  # again, since the episodes are drawn after it
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        compile_core(Core(build, FABRICS[fabric], lanes=lanes), Path(folder), waves=bool(waves))
        with closing(Harness(Path(folder), build)) as harness:
            if waves:
                harness.record(waves, max(failing_clock - WAVE_CLOCKS, 0), failing_clock)
            try:
                while trial.totals["events"] < events:
                    trial.totals["episodes"] += 1
                    _play(harness, draw_episode(random, build, lanes), trial.totals)
            except CoreFault as fault:
                trial.failure = f"episode {trial.totals['episodes']}, clock {harness.cycles}: {fault}"
            trial.totals["clocks"] = harness.cycles


def _play(harness: Harness, episode: Episode, totals: Counter[str]) -> None:
    harness.restart(episode.config, episode.origin_us)
    harness.set_pace(episode.pace)
    network = Network(episode.config, episode.origin_us)
    decoder, expected = OutputDecoder(episode.config), _model_frames(network, episode)
    # Not by `InputEncoder`, so that late stamps are left for the core to deal with.
    inputs = pack_words(episode.events["t"], episode.events["x"], episode.events["y"], episode.kinds)
    for words in harness.frames(inputs, not episode.broken_off, episode.masks):
        number, proposals = next(expected, (0, None))
        if proposals is None or words[-1] != number % 2**32:
            raise CoreFault(f"the RTL ends frame {words[-1]}, but the model ends {number or 'no more'}")
        _compare(number, decoder.decode(words), proposals, harness.record_clocks(len(words)))
        totals.update(frames=1, proposals=len(proposals))
    if episode.broken_off:
        return  # its last frames were never seen, so its events are not counted as compared
    for number, _ in expected:
        raise CoreFault(f"the RTL never ends frame {number}")

    singles, kinds = episode.singly
    events = singles[kinds == Kind.EVENT]
    dropped = np.count_nonzero((events["x"] >= episode.config.width) | (events["y"] >= episode.config.height))
    # The model takes a time word as an event outside the sensor, so those two counts are not its own.
    counts = network.stats | {"events": len(events), "dropped": int(dropped)}
    registers = {counter.name: counts[counter.name] % 2 ** counter.bits(episode.config) for counter in COUNTERS}
    for name, value in (registers | {"background": network.background}).items():
        if harness.read(name) != value:
            raise CoreFault(f"the register {name} holds {harness.read(name)}, not {value}")
    totals.update({name: counts[name] for name in ("events", "saturated_frames", "restless_frames")})
    totals.update(settled_neurons=network.settled_neurons)


def _model_frames(network: Network, episode: Episode) -> Iterator[Frame]:
    """Every frame that closes, the empty ones too."""
    timebase = Timebase(episode.config, episode.origin_us)
    events, kinds, start = episode.singly[0].copy(), episode.singly[1], 0
    events["x"][kinds == Kind.TIME] = OUTSIDE
    for flush in np.flatnonzero(kinds == Kind.FLUSH).tolist():
        proposals = np.concatenate([network.feed(events[start:flush]), network.flush()])
        numbers = np.unique(timebase.feed(events[start:flush]).runs["frame"])
        timebase.flush()
        yield from zip(numbers.tolist(), np.split(proposals, proposals["frame"].searchsorted(numbers[1:])), strict=True)
        start = flush + 1


def _compare(frame: int, rtl: Proposals, model: Proposals, clocks: NDArray[np.uint64]) -> None:
    if rtl.tobytes() != model.tobytes():
        ours, theirs = (
            [tuple(item[name].tolist() for name in PROPOSAL_FIELDS) for item in side] for side in (rtl, model)
        )
        raise CoreFault(
            f"in frame {frame}, {first_difference(ours, theirs, PROPOSAL_FIELDS, clocks[:-1].tolist(), clocks[-1])}"
        )
