"""Tells whether a board works, and if not, which part is at fault. docs/first-board.md explains each check."""

from collections.abc import Iterator
from typing import NamedTuple

from snn_rpn.board.selftest.bench import Bench
from snn_rpn.board.selftest.causes import cause_of
from snn_rpn.board.selftest.echo import ECHO_WORDS, echo_fault
from snn_rpn.board.selftest.sensor import LISTEN_S, listen, sensor_report
from snn_rpn.board.selftest.trials import STAGES, Stage
from snn_rpn.board.session import Channel
from snn_rpn.board.transport import Stalled, Transport
from snn_rpn_model.spec.description import Description


class Finding(NamedTuple):
    check: str
    text: str
    failed: bool = False


def selftest(transport: Transport, listen_s: float = LISTEN_S) -> Iterator[Finding]:
    """Ends with the first that has `failed`, since each check relies on the parts that were checked before it."""
    if fault := echo_fault(transport):
        yield Finding("link", fault, failed=True)
        return
    description = Channel(transport).describe()
    bench = Bench(transport, description.config)
    yield from _identity(description, bench)
    yield Finding("link", f"{ECHO_WORDS:,} words came back as they were sent")
    for stage in STAGES:
        finding = _check(bench, stage)
        yield finding
        if finding.failed:
            return
    yield Finding("sensor", *sensor_report(listen(bench, description.port, listen_s)))


def _identity(description: Description, bench: Bench) -> Iterator[Finding]:
    port = description.port
    sends = "boxes from its soft-core" if bench.sends_boxes else "proposals for the host to cluster"
    yield Finding("board", f"{description.board} at {description.clock_mhz:g} MHz, which sends {sends}")
    yield Finding("built for", description.network)
    camera = f"a {port.camera}" if port.camera else "plain wiring"
    delays = "".join(f", {name}={value}" for name, value in port.changes.items() if name.endswith("_ns"))
    yield Finding("sensor port", f"{camera}, {port.width}x{port.height}, on data wires 0 to {port.wires - 1}{delays}")


def _check(bench: Bench, stage: Stage) -> Finding:
    events = words = 0
    for trial in stage.trials(bench.config):
        try:
            outcome = bench.run(trial)
        except Stalled:
            return Finding(stage.name, "the core has stopped: it does not send the frames that are due", failed=True)
        if outcome.difference:
            return Finding(stage.name, f"{cause_of(bench, stage, outcome)}; {outcome.difference}", failed=True)
        events, words = events + len(trial.events), words + outcome.words
    return Finding(stage.name, f"{events:,} events gave the model's {words:,} words")
