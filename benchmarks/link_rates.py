"""Prints the rate limits of docs/link.md: each board's RTL and the real driver, on simulated time."""

from dataclasses import replace

import click
import numpy as np

from snn_rpn import Config
from snn_rpn.board import LiveSensor
from snn_rpn.board.replay import Replay
from snn_rpn.board.transport import READ_TIMEOUT_S, Transport
from snn_rpn_boards import catalogue
from snn_rpn_boards.cores import make_core
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.formats import EVENT
from snn_rpn_sim.board import BoardModel, SimulatedBoard
from snn_rpn_sim.cable import Cable

FRAME_MS = 3  # short, so that a trial is: its first frame closes, and is sent while the events go on
TRIAL_US = 4000
PATCH_PX = 64  # the side of the square that the sensor's events fill; about 130 neurons fire
LEAST_WORD_CLOCKS = 6
HALVINGS = 4


def connect(model: BoardModel, latency_s: float) -> tuple[Cable, Transport]:
    cable = Cable(SimulatedBoard(model), READ_TIMEOUT_S, latency_s)
    return cable, Transport(cable, "cable", cable.now_s)


def replay_rate(model: BoardModel, latency_s: float) -> float:
    events = generate(SceneSpec(duration_s=3)).events[-15_000:]
    cable, transport = connect(model, latency_s)
    replay = Replay(transport, model.config, int(events["t"][0]))
    replay.feed(events[:0])  # the tables go first
    start_s = cable.now_s()
    replay.feed(events)
    return len(events) / (cable.now_s() - start_s)


def sensor_trial(model: BoardModel, rate_hz: float, per_row: int) -> tuple[float, int]:
    """The rate at which the bus moved events that were offered at `rate_hz`, and how many the board dropped."""
    events = np.zeros(round(rate_hz * TRIAL_US / 1e6), EVENT)
    order = np.arange(len(events))
    events["x"], events["y"] = (
        np.random.default_rng(0).integers(PATCH_PX, size=len(events)),
        order // per_row % PATCH_PX,
    )
    cable, transport = connect(model, 0.001)
    cable.board.load_sensor(events, order * 1e9 / rate_hz)
    status = cable.board.status
    with LiveSensor(transport, replace(model.config, frame_ms=FRAME_MS)) as sensor:
        next(boxes for boxes in sensor if status.sensor_events == len(events))
    assert sensor.stats["events"] == len(events)
    return status.sensor_events / status.sensor_last_ns * 1e9, sensor.stats["sensor_dropped"]


def sensor_rates(model: BoardModel, per_row: int) -> tuple[float, float]:
    """The handshake's limit, and the highest rate found with no drop."""
    limit_hz, dropped = sensor_trial(model, model.clock_hz / LEAST_WORD_CLOCKS / (1 + 1 / per_row), per_row)
    low_hz, high_hz = 0 if dropped else limit_hz, limit_hz
    for _ in range(HALVINGS if dropped else 0):
        middle_hz = (low_hz + high_hz) / 2
        low_hz, high_hz = (low_hz, middle_hz) if sensor_trial(model, middle_hz, per_row)[1] else (middle_hz, high_hz)
    return limit_hz, low_hz


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(catalogue.NAMES))
def main(names: tuple[str, ...]) -> None:
    for name in names or ("icebreaker", "ulx3s"):
        board = catalogue.load(name)
        config, clock_mhz = Config(**board.parameters), board.clock_mhz["host"]
        core = make_core(config, fabric=board.family.fabric)
        model = BoardModel(config, clock_hz=clock_mhz * 1e6, core=core, **board.buffers)
        print(f"{name}, {clock_mhz} MHz, {board.buffers}", flush=True)
        for per_row in (1, 16):
            limit_hz, lossless_hz = sensor_rates(model, per_row)
            rates = f"handshake {limit_hz / 1e6:.2f}, with no drop {lossless_hz / 1e6:.2f} M events/s"
            print(f"  AER, {per_row} events a row: {rates}", flush=True)
        for latency_ms in (1, 16):
            rate_hz = replay_rate(model, latency_ms / 1000)
            print(f"  replay, {latency_ms} ms USB latency: {rate_hz / 1e3:.0f} k events/s", flush=True)


if __name__ == "__main__":
    main()
