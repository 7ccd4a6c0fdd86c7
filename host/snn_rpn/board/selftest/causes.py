"""From the words that differ to the part that is at fault."""

from itertools import islice

from snn_rpn.board.selftest.bench import Bench, Outcome
from snn_rpn.board.selftest.probes import STORED, Stuck, random_probes, stuck_bits
from snn_rpn.board.selftest.trials import COUNTS, MULTIPLIERS, NEURONS, Stage, probe_trials, transparent
from snn_rpn.board.session import Frame
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Place
from snn_rpn_model.spec.words import OutputDecoder, record_words

NAMING_PROBES = 24
Records = dict[tuple[int, Place], list[int]]  # the counts, by frame and neuron


def cause_of(bench: Bench, stage: Stage, outcome: Outcome) -> str:
    if bench.sends_boxes:  # which tell of no single neuron
        return f"{stage.part}, or the soft-core, is faulty"
    config = bench.config
    sent, due = _records(config, outcome.frames), _records(config, outcome.expected)
    misfired = {place for _, place in sent.keys() ^ due.keys()}
    miscounted = {key[1] for key in sent.keys() & due.keys() if sent[key] != due[key]}
    if stage not in (NEURONS, MULTIPLIERS, COUNTS) or not misfired | miscounted:
        return f"{stage.part} is faulty{_where(config, misfired | miscounted)}"
    if not misfired:
        marks = " or of the neurons' marks" * config.adapts  # a mark holds what is taken off the counts
        return f"{COUNTS.part}{marks} is faulty{_where(config, miscounted)}"

    place = min(misfired)
    if not (place[0] < config.x.neurons and place[1] < config.y.neurons):
        return "the core's logic is faulty, as it names a neuron that it does not have"
    where = _where(config, misfired)
    if stuck := _stuck_bit(bench, place):
        return f"{_describe(stuck)}{where}"
    is_local = stage is NEURONS and len(misfired) == 1
    return (
        f"the neurons' memory is faulty{where}"
        if is_local
        else f"a multiplier, or a word of its table, is wrong{where}"
    )


def _records(config: Config, frames: list[Frame]) -> Records:
    whole = (frame for frame in frames if (len(frame) - 1) % record_words(config) == 0)
    return {
        (int(frame[-1]), (int(record["column"]), int(record["row"]))): record["counts"].tolist()
        for frame in whole
        for record in OutputDecoder(config).decode(frame)
    }


def _where(config: Config, places: set[Place]) -> str:
    if not places:
        return ""
    column, row = min(places)
    first = f"the neuron in column {column} and row {row}, from pixel ({column * config.stride}, {row * config.stride})"
    return f", at {first}" if len(places) == 1 else f", at {len(places):,} neurons, such as {first}"


def _stuck_bit(bench: Bench, place: Place) -> Stuck | None:
    """Probes one neuron, and finds the bit that would explain every answer."""
    probes = list(islice(random_probes(transparent(bench.config), spikes=5, seed=2), NAMING_PROBES))
    answers = [
        tuple(
            _is_reported(bench.config, bench.run(trial), place) for trial in probe_trials(probe, place[:1], place[1:])
        )
        for probe in probes
    ]
    if answers == [probe.firings() for probe in probes]:
        return None
    explaining = (stuck for stuck in stuck_bits(bench.config) if [p.firings(stuck) for p in probes] == answers)
    return next(explaining, None)


def _is_reported(config: Config, outcome: Outcome, place: Place) -> bool:
    return any(fired == place for _, fired in _records(config, outcome.frames))


def _describe(stuck: Stuck) -> str:
    if stuck.field == "mark":
        return f"a bit of the memory of the neurons' marks is stuck at {stuck.level}"
    if stuck.field == "allowance":
        return f"a bit of the memory of thresholds is stuck at {stuck.level}"
    owner = "the neurons' memory" if stuck.field in STORED else "the multipliers' table of coefficients"
    return f"a bit of {owner} is stuck at {stuck.level}: bit {stuck.bit} of the {stuck.field}"
