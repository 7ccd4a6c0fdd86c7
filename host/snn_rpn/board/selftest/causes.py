"""From the words that differ to the part that is at fault."""

from bisect import bisect_left
from itertools import chain, islice

from snn_rpn.board.selftest.bench import Bench, Outcome
from snn_rpn.board.selftest.probes import PRODUCTS, STORED, Probe, Stuck, probes_for, stuck_bits
from snn_rpn.board.selftest.trials import COUNTS, MULTIPLIERS, NEURONS, Stage, probe_trials, transparent
from snn_rpn.board.session import Frame
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Place
from snn_rpn_model.spec.tables import Decay
from snn_rpn_model.spec.words import OutputDecoder, record_words

PRODUCT_PROBES = 2  # that help to name a fault, beside those for the memory
OWNERS = {  # of each field that can be `Stuck`
    **dict.fromkeys(STORED, "the neurons' memory"),
    **dict.fromkeys(Decay._fields, "the multipliers' table of coefficients"),
    **dict.fromkeys(PRODUCTS, "a multiplier"),
    "mark": "the memory of the neurons' marks",
    "allowance": "the background's table",
}
Records = dict[tuple[int, Place], list[int]]  # the counts, by frame and neuron


def cause_of(bench: Bench, stage: Stage, outcome: Outcome) -> str:
    if bench.sends_boxes:  # which tell of no single neuron
        return f"the soft-core or {stage.part} is faulty"
    config = bench.config
    sent, due = _records(config, outcome.frames), _records(config, outcome.expected)
    misfired = {place for _, place in sent.keys() ^ due.keys()}
    miscounted = {key[1] for key in sent.keys() & due.keys() if sent[key] != due[key]}
    if stage not in (NEURONS, MULTIPLIERS, COUNTS) or not misfired | miscounted:
        return f"{stage.part} is faulty{_where(config, misfired | miscounted)}"
    if not misfired:
        allowances = ", or of what the background takes off them," * config.adapts
        return f"{COUNTS.part}{allowances} is faulty{_where(config, miscounted)}"

    place = min(misfired)
    if not (place[0] < config.x.neurons and place[1] < config.y.neurons):
        return "the core's logic is faulty, as it names a neuron that it does not have"
    where = _where(config, misfired)
    explaining = _stuck_bits(bench, place)
    if len(explaining) == 1:
        return f"{_describe(explaining[0])}{where}"
    if explaining:
        return f"{' or '.join(dict.fromkeys(OWNERS[stuck.field] for stuck in explaining))} is faulty{where}"
    if stage is NEURONS and len(misfired) == 1:  # a multiplier serves many
        return f"the neurons' memory is faulty{where}"
    return f"a multiplier is wrong, or else its table or the neurons' memory{where}"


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


def _stuck_bits(bench: Bench, place: Place) -> list[Stuck]:
    """Measures one neuron's potential after a few probes, and finds the bits that would explain them all."""
    config = transparent(bench.config)
    probes = list(chain(probes_for(config, STORED), islice(probes_for(config, PRODUCTS), PRODUCT_PROBES)))
    peaks = [_measure_peak(bench, probe, place) for probe in probes]
    if peaks == [probe.peak() for probe in probes]:
        return []
    return [stuck for stuck in stuck_bits(config) if [probe.peak(stuck) for probe in probes] == peaks]


def _measure_peak(bench: Bench, probe: Probe, place: Place) -> int:
    trial, _ = probe_trials(probe, place[:1], place[1:])

    def is_silent(threshold: int) -> bool:
        outcome = bench.run(trial._replace(config=probe.at_threshold(threshold)))
        return all(fired != place for _, fired in _records(bench.config, outcome.frames))

    return bisect_left(range(1, bench.config.state_max + 1), True, key=is_silent)


def _describe(stuck: Stuck) -> str:
    if stuck.field in PRODUCTS:
        return f"a multiplier is wrong: bit {stuck.bit} of the product {stuck.field} is stuck at {stuck.level}"
    return f"a bit of {OWNERS[stuck.field]} is stuck at {stuck.level}: bit {stuck.bit} of the {stuck.field}"
