"""Listens to the sensor, and looks at its wires through many readings of the last word on the bus."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from snn_rpn.board.live import NO_EVENTS_ADVICE, OUTSIDE_ADVICE, OUTSIDE_SHARE
from snn_rpn.board.selftest.bench import Bench
from snn_rpn_model.spec.config import FRACTION_BITS
from snn_rpn_model.spec.link import LINK_REGISTERS, SENSOR_BUS_FIELDS, read_command
from snn_rpn_model.spec.sensor_port import SensorPort

LISTEN_S = 1.0  # at most
LEAST_LISTEN_S = 0.2
FRAME_MS = 10  # frames are the board's clock
BATCH = 256  # readings, which keep the line busy for 10 ms
MOST_BATCHES_PER_FRAME = 100
FILLED_SHARE = 0.9  # of the rows and of the columns, which a sensor's noise soon reaches
LEAST_MISSED = 20  # pixels that should have shown a wire's other level, before it is called stuck

Levels = dict[int, int]  # by wire


@dataclass(frozen=True)
class Heard:
    port: SensorPort
    readings: NDArray[np.int64]  # of `sensor_bus`, each value once
    latest: NDArray[np.int64]  # the last batch of them
    seconds: float = 0  # 0 if the board's time stood still
    events: int = 0
    lost: int = 0  # of those, for lack of room

    @cached_property
    def pixels(self) -> tuple[NDArray, NDArray]:
        """The column and the row of each, once, so that a hot pixel counts for no more than another."""
        events = self.readings[_field(self.readings, "is_column") == 1]
        columns, rows = np.unique(np.stack([_field(events, "address"), _field(events, "row")]), axis=1)
        return columns, rows


def _field(readings: NDArray[np.int64], name: str) -> NDArray[np.int64]:
    shifts = dict(zip(SENSOR_BUS_FIELDS, accumulate(SENSOR_BUS_FIELDS.values(), initial=0), strict=False))
    return readings >> shifts[name] & 2 ** SENSOR_BUS_FIELDS[name] - 1


def listen(bench: Bench, port: SensorPort, most_s: float) -> Heard:
    """Stops early once every wire has proved sound."""
    config = bench.config
    session = bench.start(replace(config, frame_ms=FRAME_MS, threshold=config.state_max / 2**FRACTION_BITS))
    session.write(LINK_REGISTERS["listen"].address, 1)
    session.update_stats()
    session.transport.payload_bytes = len(read_command(0))  # so that the line spreads the readings out in time
    readings, frames, idle_batches = np.empty(0, np.int64), 0, 0
    while idle_batches < MOST_BATCHES_PER_FRAME:
        latest = np.array(session.read(*[LINK_REGISTERS["sensor_bus"].address] * BATCH))
        readings = np.union1d(readings, latest)
        session.update_stats()
        closed, stats = len(session.take_frames()), session.stats
        frames, idle_batches = frames + closed, 0 if closed else idle_batches + 1
        seconds, lost = (frames + 0.5) * FRAME_MS / 1000, stats["sensor_dropped"]
        heard = Heard(port, readings, latest, seconds, stats["events"] + lost, lost)
        if seconds >= most_s or (seconds >= LEAST_LISTEN_S and not _steady(heard) and _fills(heard, {})):
            return heard
    return Heard(port, readings, latest)


def sensor_report(heard: Heard) -> tuple[str, bool]:
    """What there is to say, and whether that is a fault. A board with no sensor has none."""
    if fault := _handshake_fault(heard):
        return fault, True
    columns, rows = heard.pixels
    if not heard.events or not len(rows):
        return f"no event came in {heard.seconds:.1f} s; if a sensor is connected, {NO_EVENTS_ADVICE}", False
    port, steady = heard.port, _steady(heard)
    inside = (columns < port.columns) & (rows < port.rows)
    parts = [f"{heard.events / heard.seconds:,.0f} events/s"]
    if inside.any():
        x, y = port.to_picture(columns[inside], rows[inside])
        parts[0] += f", from x = {x.min()} to {x.max()} and y = {y.min()} to {y.max()}"
    if heard.lost:
        parts.append(f"{heard.lost:,} found no room")
    if fault := _wire_fault(heard, steady, inside):
        return "; ".join([fault, *parts]), True
    if steady:
        wires = ", ".join(map(str, steady))
        parts.append(f"too little of the picture was active to judge data wires {wires}: wave a hand, and try again")
    else:
        parts.append("every wire changes")
    return "; ".join(parts), False


def _handshake_fault(heard: Heard) -> str | None:
    if not heard.seconds:
        return "the sensor port's buffer or its clock is faulty: no frame closes"
    if _field(heard.latest, "acknowledged").all() and len(np.unique(heard.latest)) == 1:
        return "the request stays low: that wire is stuck, or the acknowledge wire does not reach the sensor"
    if not _field(heard.readings, "is_column").any() and len(heard.readings) > LEAST_MISSED:
        return f"data wire {heard.port.wires - 1} is stuck low, or the sensor is another model: every word is a row"
    return None


def _wire_fault(heard: Heard, steady: Levels, inside: NDArray[np.bool_]) -> str | None:
    port, (_, rows) = heard.port, heard.pixels
    if len(np.unique(rows)) == 1 and _field(heard.latest, "is_column").all() and _fills_columns(heard):
        return f"data wire {port.wires - 1} is stuck high or is not connected: every word is a column"
    stuck = {
        wire: level for wire, level in steady.items() if len(rows) * _share_changed(port, wire, level) >= LEAST_MISSED
    }
    if stuck and _fills(heard, steady):
        states = ("stuck low", "stuck high or is not connected")
        return ", and ".join(f"data wire {wire} is {states[level]}" for wire, level in stuck.items())
    if (~inside).sum() >= max(OUTSIDE_SHARE * len(inside), LEAST_MISSED):
        return f"{(~inside).mean():.0%} of the pixels lie outside {port.width}x{port.height}: {OUTSIDE_ADVICE}"
    return None


def _steady(heard: Heard) -> Levels:
    """The wires that never changed. Wire n carries bit n of a row, and bit n - 1 of a column."""
    port, (columns, rows), steady = heard.port, heard.pixels, {}
    for wire in range(port.wires - 1):
        seen = set(np.unique(rows >> wire & 1).tolist() if wire < port.row_bits else ())
        seen |= set(np.unique(columns >> wire - 1 & 1).tolist() if 0 < wire <= port.column_bits else ())
        if len(seen) == 1:
            [steady[wire]] = seen
    return steady


def _as_read(port: SensorPort, stuck: Levels) -> tuple[NDArray, NDArray]:
    """Each column and each row, through wires that are stuck."""
    mask, levels = sum(1 << wire for wire in stuck), sum(level << wire for wire, level in stuck.items())
    columns, rows = np.arange(port.columns) & ~mask >> 1 | levels >> 1, np.arange(port.rows) & ~mask | levels
    return columns % 2**port.column_bits, rows % 2**port.row_bits


def _share_changed(port: SensorPort, wire: int, level: int) -> float:
    """Of all pixels, those whose address this stuck wire would change."""
    return 1 - np.prod([np.mean(read == np.arange(len(read))) for read in _as_read(port, {wire: level})]).item()


def _fills(heard: Heard, stuck: Levels) -> bool:
    """Whether the activity is that of a whole picture, as these stuck wires would leave it."""
    sides = zip(_as_read(heard.port, stuck), heard.pixels, strict=True)
    return all(np.isin(possible, seen).mean() >= FILLED_SHARE for possible, seen in sides)


def _fills_columns(heard: Heard) -> bool:
    return len(np.unique(heard.pixels[0])) >= FILLED_SHARE * heard.port.columns
