"""The real driver against the boards' RTL. Two builds of a small sensor serve nearly all."""

import json
import os
import random
import re
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest
from click.testing import CliRunner

from snn_rpn import Detector, detect, preset
from snn_rpn.backends import BACKENDS
from snn_rpn.board import LiveSensor, board_backend, transport
from snn_rpn.board.replay import Replay
from snn_rpn.board.session import Session
from snn_rpn.board.transport import READ_TIMEOUT_S, Transport
from snn_rpn.boxes_file import BoxWriter, read_boxes
from snn_rpn.cli import main
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT
from snn_rpn_model.spec.link import CommandEncoder
from snn_rpn_model.spec.packets import BAUD
from snn_rpn_model.spec.softcore import SOFTCORE_REGISTERS
from snn_rpn_sim.board import BoardModel, SimulatedBoard
from snn_rpn_sim.cable import Cable
from snn_rpn_sim.virtual_board import on_terminal, virtual_model

CONFIG = preset(width=96, height=72, frame_ms=5, dead_time_ms=2)
OPTIONS = ["--sensor", "96x72", "--frame-ms", "5", "--set", "dead_time_ms=2"]
SNN_RPN = [sys.executable, "-c", "from snn_rpn.cli import main; main()"]


@pytest.fixture(scope="module")
def virtual():
    return virtual_model(CONFIG)


@pytest.fixture(scope="module")
def cramped():
    """A real board's clock and fractional divider. A frame in which every neuron fires overflows its buffers."""
    return BoardModel(CONFIG, clock_hz=50e6, input_bytes=512, output_words=128, sensor_words=256)


def moving_square(number, duration_us, side=20, seed=0):
    rng = np.random.default_rng(seed)
    events = np.zeros(number, EVENT)
    events["t"] = np.arange(number) * duration_us // number
    share = events["t"] / duration_us
    events["x"] = share * (CONFIG.width - side) + rng.integers(side, size=number)
    events["y"] = share * (CONFIG.height - side) + rng.integers(side, size=number)
    events["p"] = rng.integers(2, size=number)
    return events


def plug_in(model, latency_s=0.001, host_baud=BAUD):
    return Cable(SimulatedBoard(model, host_baud), READ_TIMEOUT_S, latency_s)


def open_session(cable):
    return Transport(cable, "cable", cable.now_s)


def replay(cable, events, config=CONFIG, session=None):
    with Detector(config, lambda *setup: Replay(session or open_session(cable), *setup)) as detector:
        boxes = np.concatenate([*map(detector.feed, np.array_split(events, 3)), detector.flush()])
        return boxes, detector.stats


def assert_is_the_models(boxes, events, config=CONFIG, origin_us=None):
    expected = detect(events, config, origin_us=origin_us)
    assert len(expected) >= 3
    np.testing.assert_array_equal(boxes, expected)


def test_road_inbound_through_the_virtual_board(load_clip):
    events, size = load_clip("road-inbound")
    events, config = events[200_000:240_000], preset(**size, frame_ms=40)
    assert_is_the_models(detect(events, config, board_backend("virtual")), events, config)


def test_detect_writes_the_same_file_on_the_virtual_board(tmp_path):
    np.savez(tmp_path / "clip.npz", events=moving_square(3000, 40_000), width=96, height=72)
    arguments = ["detect", str(tmp_path / "clip.npz"), *OPTIONS]
    model, board = (
        CliRunner().invoke(main, arguments + more) for more in ([], ["--backend", "board", "--port", "virtual"])
    )
    assert board.exit_code == 0, board.output
    assert board.stdout == model.stdout
    assert model.stdout.count("\n") > 3


def test_raw_events_of_any_time_and_place(virtual):
    origin_us = 2**32 - 12_000
    events = moving_square(1500, 25_000)
    events["t"] += origin_us
    events["t"][::50] -= 7000
    events["x"][5::100], events["y"][7::100] = 128 + 30, 2**16 - 1
    later = events.copy()
    later["t"] += 3 * 2**32
    results = []
    for backend in (BACKENDS["model"](CONFIG, origin_us), Replay(open_session(plug_in(virtual)), CONFIG, origin_us)):
        calls = [backend.feed(events), backend.advance(origin_us + 31_000), backend.feed(events[:0])]
        calls += [backend.feed(later[:700]), backend.flush(), backend.feed(later[700:]), backend.flush()]
        results.append(([boxes.tolist() for boxes in calls], backend.stats["events"], backend.stats["dropped"]))
    assert results[0] == results[1]
    assert results[0][0][0] and results[0][0][5] and results[0][2] == 60


def test_a_board_goes_on_when_a_host_sends_a_corrupt_stamp_and_restarts_its_clock(virtual):
    """Our own host repairs its stamps, so these commands are put together here."""
    session, events = Session(open_session(plug_in(virtual)), CONFIG, 10**6), moving_square(600, 15_000)
    before = events.copy()
    before["t"] += 10**6
    first, corrupt = CommandEncoder(CONFIG, 10**6), CommandEncoder(CONFIG, 0).advance(2**29)
    halves = [first.events(half) for half in np.array_split(before, 2)]
    restarted = CommandEncoder(CONFIG, 0).events(events)
    frames = session.run(halves[0] + corrupt + halves[1] + restarted + first.flush(), 6)
    assert [frame[-1] for frame in frames] == [1, 2, 3, 4, 5, 6]
    assert [session.stats[name] for name in ("time_rejected", "time_restarts", "time_gaps")] == [1, 1, 0]


def test_a_second_session_forgets_the_first_one_and_its_settings(virtual):
    cable, events = plug_in(virtual), moving_square(2000, 30_000)
    first = open_session(cable)
    Replay(first, replace(CONFIG, tau_m_ms=1, threshold=1, frame_ms=1), 0).feed(events[:500])
    first.send(bytes(2001))
    first.exchange()  # and its program dies, in the middle of a command
    boxes, stats = replay(cable, events)
    assert_is_the_models(boxes, events)
    assert stats["link_errors"] == stats["link_retries"] == 0


def spoil(fault, one_in):
    rng, history = random.Random(1), bytearray()

    def on_the_way(data):
        line = bytearray()
        for byte in data:
            history.append(byte)
            kind = rng.choice(FAULTS) if fault == "all" else fault
            match kind if rng.random() < 1 / one_in else None:
                case "corrupted":
                    line.append(byte ^ rng.randrange(1, 256))
                case "lost":
                    pass
                case "repeated":
                    line += bytes([byte, byte])
                case "repeated block":
                    line += bytes([byte]) + history[-rng.randrange(1, 300) :]
                case "lost block":
                    del line[-rng.randrange(1, 1000) :]
                case None:
                    line.append(byte)
        return bytes(line)

    return on_the_way


FAULTS = ["corrupted", "lost", "repeated", "lost block", "repeated block"]


@pytest.mark.parametrize("fault", [*FAULTS, "all"])
@pytest.mark.parametrize("direction", ["to_board", "to_host"])
def test_damage_is_put_right_and_counted(virtual, fault, direction):
    cable, events = plug_in(virtual), moving_square(1200, 30_000)
    session = open_session(cable)  # a repeat of its first packet would rightly be reported as a reset
    setattr(cable, direction, spoil(fault, one_in={"to_board": 800, "to_host": 150}[direction]))
    boxes, stats = replay(cable, events, session=session)
    assert_is_the_models(boxes, events)
    assert stats["link_errors"] and stats["link_retries"]


def test_a_session_opens_although_its_first_packets_are_lost(virtual):
    cable, events, packets = plug_in(virtual), moving_square(1000, 25_000), count()
    cable.to_board = lambda data: data[:5] if next(packets) in (0, 2) else data
    assert_is_the_models(replay(cable, events)[0], events)


def test_whole_packets_that_come_twice_or_late_change_nothing(virtual):
    cable, events, history = plug_in(virtual), moving_square(2000, 30_000), []

    def echoing(data):
        history.append(data)
        return data + data + history[-3] if len(history) > 8 and len(data) < 600 else data

    cable.to_board = echoing
    boxes, stats = replay(cable, events)
    assert_is_the_models(boxes, events)
    assert stats["link_errors"] == 0


def test_frames_larger_than_the_buffers_hold_the_host_back(cramped):
    events = moving_square(3000, 15_000, side=72)
    config = replace(CONFIG, threshold=0.1)
    boxes, stats = replay(plug_in(cramped, latency_s=0.004), events, config)
    assert_is_the_models(boxes, events, config)
    assert stats["link_retries"] and not stats["link_errors"]


@pytest.mark.parametrize("error", [-0.03, 0.03])
def test_a_host_whose_baud_rate_is_off(cramped, error):
    events = moving_square(1000, 25_000)
    boxes, stats = replay(plug_in(cramped, host_baud=BAUD * (1 + error)), events)
    assert_is_the_models(boxes, events)
    assert not stats["link_errors"]


@pytest.mark.parametrize("after_bytes", [100, 1500, 2500, 4000])
def test_a_reset_is_reported(virtual, after_bytes):
    cable, sent = plug_in(virtual), []

    def resetting(data):
        if sum(sent) < after_bytes <= sum(sent) + len(data):
            cable.board.run(1, reset=True)
        sent.append(len(data))
        return data

    cable.to_board = resetting
    with pytest.raises(UserError, match="board was reset"):
        replay(cable, moving_square(2000, 30_000))


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(transport, "SILENCE_S", 0.06)
    monkeypatch.setattr(transport, "STALL_S", 0.1)


@pytest.mark.parametrize(
    ("direction", "damage", "message"),
    [
        ("to_board", lambda data: b"", "does not answer"),
        ("to_host", lambda data: b"", "does not answer"),
        ("to_host", lambda data: b"login: ", "nothing that makes sense"),
        ("to_board", lambda data: data[:100] + b"\xf6", "nothing has got through"),
    ],
)
def test_a_line_that_fails_during_a_run(virtual, impatient, direction, damage, message):
    cable = plug_in(virtual)
    backend = Replay(open_session(cable), CONFIG, 0)
    setattr(cable, direction, damage)
    with pytest.raises(UserError, match=message):
        backend.feed(moving_square(2000, 30_000))


def test_ports_with_no_board(impatient, tmp_path):
    line, port = os.openpty()
    (tmp_path / "file").touch()
    for path, message in (
        (os.ttyname(port), "does not answer"),
        (tmp_path / "ttyUSB9", "no such port; there are: .*virtual"),
        (tmp_path / "file", "cannot be used as a serial port"),
        (tmp_path, "Is a directory"),
    ):
        with pytest.raises(UserError, match=message):
            board_backend(str(path))(CONFIG, 0)
    os.close(line)
    os.close(port)


def test_a_port_in_use_and_a_board_that_is_unplugged(virtual):
    with on_terminal(SimulatedBoard(virtual)) as port:
        backend = board_backend(port)(CONFIG, 0)
        with pytest.raises(UserError, match="another program"):
            board_backend(port)(CONFIG, 0)
    with pytest.raises(UserError, match="unplugged"):
        backend.flush()
    backend.close()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (preset(), "for a 96x72 sensor, not 240x180"),
        (
            preset("paper", width=96, height=72),
            "for the default preset with width=96, height=72, which differs in .*window",
        ),
        (replace(CONFIG, lateral_weight=1), "differs in lateral"),
    ],
)
def test_a_bitstream_for_another_configuration(virtual, config, message):
    with pytest.raises(UserError, match=message):
        Replay(open_session(plug_in(virtual)), config, 0)


def test_a_soft_core_whose_boxes_have_two_words_is_refused(virtual, monkeypatch):
    """It has the identity of a core that sends proposals."""
    read, sends_boxes = Session.read, (SOFTCORE_REGISTERS["sends_boxes"].address,)
    monkeypatch.setattr(Session, "read", lambda self, *asked: [1] if asked == sends_boxes else read(self, *asked))
    with pytest.raises(UserError, match="0x53525031, not 0x53525032; build it again"):
        Replay(open_session(plug_in(virtual)), CONFIG, 0)


def test_the_number_of_engines_need_not_match(virtual):
    events, config = moving_square(1000, 25_000), replace(CONFIG, engines=2)
    assert_is_the_models(replay(plug_in(virtual), events, config)[0], events, config)


def clear_of_boundaries(events):
    """Without the events that a stamp 2 µs off would put in another tick or frame."""
    near = [(events["t"] + 2) % period_us < 4 for period_us in (CONFIG.tick_us, CONFIG.frame_us)]
    return events[~near[0] & ~near[1]]


def listen(cable, frames, config=CONFIG):
    with LiveSensor(open_session(cable), config) as sensor:
        boxes = np.concatenate(list(islice(sensor, frames)))
    return boxes, sensor.stats


def test_a_jittered_sensor_loses_nothing_while_frames_are_sent(cramped):
    cable, events = plug_in(cramped), clear_of_boundaries(moving_square(50_000, 25_000))
    cable.board.load_sensor(events, events["t"] * 1000 + np.arange(len(events)) % 2 * 500)
    boxes, stats = listen(cable, 5)
    assert cable.board.status.sensor_lag_ns < 1000
    assert (stats["events"], stats["dropped"]) == (len(events), 0)
    assert_is_the_models(boxes, events, origin_us=0)


def test_masks_are_written_to_a_board_that_was_built_without(virtual):
    config, cable = replace(CONFIG, masks=[(30, 0, 6, 99), (0, 40, 96, 3)]), plug_in(virtual)
    cable.board.load_sensor(events := clear_of_boundaries(moving_square(3000, 25_000)))
    boxes, stats = listen(cable, 5, config)
    assert_is_the_models(boxes, events, config, origin_us=0)
    assert stats["excluded"] > 100 and (stats["events"], stats["dropped"]) == (len(events), 0)
    with pytest.raises(UserError, match="room for 4 masks, not 5"):
        listen(plug_in(virtual), 1, replace(CONFIG, masks=[(x, 0, 1, 1) for x in range(5)]))


def test_a_board_without_a_view_replays_through_one_but_cannot_listen(virtual):
    config, events = replace(CONFIG, width=192, height=144, binning=2, flip_x=True), moving_square(1500, 25_000)
    events["x"], events["y"] = 2 * events["x"], 2 * events["y"]
    assert_is_the_models(replay(plug_in(virtual), events, config)[0], events, config)
    with pytest.raises(UserError, match="differs in view"):
        listen(plug_in(virtual), 1, replace(CONFIG, flip_x=True))


def test_a_board_with_a_view_gives_the_models_boxes_live_and_in_replay(tmp_path):
    view = {"flip_y": True, "roi": (3, 2, 91, 69), "masks": [(30, 0, 6, 99)], "binning": 2}
    config, events = replace(CONFIG, min_spikes=20, **view), clear_of_boundaries(moving_square(3000, 25_000))
    cable = plug_in(model := virtual_model(config))
    events["x"][7] = 100
    cable.board.load_sensor(events)
    boxes, stats = listen(cable, 5, config)
    assert_is_the_models(boxes, events, config, origin_us=0)
    assert (stats["events"], stats["dropped"]) == (len(events), 1)

    np.savez(tmp_path / "clip.npz", events=events, width=96, height=72)
    with on_terminal(SimulatedBoard(model)) as port:  # which tells its view, masks included
        options = [*OPTIONS, "--set", "min_spikes=20", "--backend", "board", "--port", port, "-o", tmp_path / "b.csv"]
        CliRunner().invoke(main, ["detect", *map(str, [tmp_path / "clip.npz", *options])], catch_exceptions=False)
    assert_is_the_models(read_boxes(tmp_path / "b.csv"), events, config)


def test_past_its_rate_every_event_is_processed_or_counted(cramped, caplog):
    cable, events = plug_in(cramped), moving_square(50_000, 10_000, side=72)
    cable.board.load_sensor(events)
    _, stats = listen(cable, 6)
    assert stats["events"] == cable.board.status.sensor_events == len(events)
    assert 0 < stats["sensor_dropped"] == stats["dropped"] < len(events)
    assert "had no room" in caplog.text


def test_time_holds_while_the_host_is_away(virtual):
    """The stall fills every buffer, and is long enough for all neurons and tracks to forget what was lost."""
    # So little above the background, many neurons fire. With no dead time, lost events cannot shift its sweep.
    config, cable = replace(CONFIG, frame_ms=1, threshold=0.1, deviations=0.01, dead_time_ms=0), plug_in(virtual)
    config = replace(config, memory_frames=100, clutter_rate=0)  # the clustering must forget the flood too
    flood, later = moving_square(8000, 40_000, side=50), clear_of_boundaries(moving_square(300, 900))
    later["t"] += 400_000
    # The background fades only while time runs in the layers, which takes an event now and then.
    later = np.concatenate([np.array([(t_us, 95, 0, 0) for t_us in (160_500, 280_500)], EVENT), later])
    cable.board.load_sensor(np.concatenate([flood, later]))
    with LiveSensor(open_session(cable), config) as sensor:
        cable.board.run(600_000)
        boxes = np.concatenate(list(islice(sensor, 402)))
    assert sensor.stats["sensor_dropped"] and sensor.stats["events"] == len(flood) + len(later)
    expected = detect(later, config, origin_us=0)
    assert len(expected)
    fields = [name for name in boxes.dtype.names if name != "id"]  # the flood has used some
    assert boxes[boxes["frame"] > 300][fields].tolist() == expected[fields].tolist()


def test_a_quiet_sensors_frames_close_on_time(virtual):
    cable = plug_in(virtual)
    with LiveSensor(open_session(cable), CONFIG) as sensor:
        times_s = [cable.now_s() for boxes in islice(sensor, 9) if not len(boxes)]
    assert np.diff(times_s) == pytest.approx([CONFIG.frame_ms / 1000] * 8, abs=3e-4)


@pytest.fixture
def watchful(monkeypatch):
    monkeypatch.setattr("snn_rpn.board.live.STATS_PERIOD_S", 0.01)
    monkeypatch.setattr("snn_rpn.board.live.SILENCE_S", 0.03)


def test_a_live_run_gives_its_rate_and_warns_of_silence_and_of_strays(virtual, watchful, caplog):
    cable, events = plug_in(virtual), moving_square(4000, 40_000)
    events["t"] += 60_000
    events["x"][::4] = 120
    cable.board.load_sensor(events)
    with LiveSensor(open_session(cable), CONFIG) as sensor:
        rates_hz = [sensor.rate_hz for _ in islice(sensor, 32)]
    assert rates_hz[18] == pytest.approx(100_000, rel=0.1) and rates_hz[8] == rates_hz[-1] == 0
    before, outside, after = (message for message in caplog.messages if "check" in message)
    assert "no event has come" in before and "has sent nothing" in after
    assert re.match("2[456]% of the events lie outside 96x72", outside)


def test_the_boxes_so_far_are_kept_when_the_board_is_unplugged(virtual, watchful, tmp_path, monkeypatch):
    events, board = clear_of_boundaries(moving_square(3000, 40_000)), SimulatedBoard(virtual)
    board.load_sensor(events)
    boxes, stats, write = tmp_path / "boxes.csv", tmp_path / "stats.json", BoxWriter.write
    with ExitStack() as plug:
        port = plug.enter_context(on_terminal(board))

        def write_then_unplug(writer, frame):
            write(writer, frame)
            if (frame["frame"] == 6).any():
                plug.close()

        monkeypatch.setattr(BoxWriter, "write", write_then_unplug)
        options = ["--backend", "board", "--port", port, "-o", boxes, "--stats", stats, *OPTIONS[2:]]
        result = CliRunner().invoke(main, ["detect", *map(str, options)])
    assert result.exit_code == 1 and "unplugged" in result.stderr and "up to then are written" in result.stderr
    assert re.search(r"[1-9][\d,]+ events/s", result.stderr)
    kept, expected = read_boxes(boxes), detect(events, CONFIG, origin_us=0)
    assert kept["frame"].max() >= 6 and json.loads(stats.read_text())["boxes"] == len(kept)
    np.testing.assert_array_equal(kept, expected[: len(kept)])


@pytest.fixture(scope="module")
def davis346():
    return virtual_model(preset(width=346, height=260, object_px=24))


def test_a_davis346_gives_the_boxes_of_its_recording(davis346):
    """Its bus has 346 rows and 260 columns. The square crosses the picture's last quarter."""
    config, cable = replace(davis346.config, frame_ms=5, dead_time_ms=2), plug_in(davis346)
    events = clear_of_boundaries(moving_square(3000, 25_000, side=26))
    events["x"] += 250
    events["y"] += 30
    cable.board.load_bus(events["y"].astype(int), events["x"].astype(int), events["p"], events["t"] * 1000)
    boxes, stats = listen(cable, 5, config)
    assert (davis346.port.wires, stats["events"], stats["dropped"]) == (11, len(events), 0)
    assert_is_the_models(boxes, events, config, origin_us=0)


def test_detect_takes_the_build_parameters_from_the_board(davis346, tmp_path):
    for name, width in (("clip", 346), ("other", 240)):
        np.savez(tmp_path / name, events=moving_square(3000, 100_000, side=26), width=width, height=260)
    model = CliRunner().invoke(
        main, ["detect", str(tmp_path / "clip.npz"), "--sensor", "DAVIS346", "--object-px", "24"]
    )
    with on_terminal(SimulatedBoard(davis346)) as port:
        board, other_size, other_window = (
            CliRunner().invoke(main, ["detect", str(tmp_path / name), "--backend", "board", "--port", port, *more])
            for name, *more in (["clip.npz"], ["other.npz"], ["clip.npz", "--set", "window=9"])
        )
    assert board.stdout == model.stdout and model.stdout.count("\n") > 2
    assert f"the board on {port} has width = 346" in other_size.stderr
    assert "object_px=24, which differs in window" in other_window.stderr


def test_detect_listens_to_a_virtual_board_until_interrupted(virtual, tmp_path):
    events = clear_of_boundaries(moving_square(3000, 40_000))
    np.savez(tmp_path / "clip.npz", events=events, width=96, height=72)
    expected = CliRunner().invoke(main, ["detect", str(tmp_path / "clip.npz"), *OPTIONS]).stdout.splitlines(True)

    def start(*arguments):
        return subprocess.Popen([*SNN_RPN, *arguments, *OPTIONS], stdout=subprocess.PIPE, text=True)

    with start("virtual", tmp_path / "clip.npz") as board:
        try:
            with start("detect", "--backend", "board", "--port", board.stdout.readline().strip()) as live:
                lines = list(islice(live.stdout, len(expected)))
                live.terminate()  # acts as Ctrl-C, which a background job would ignore
                live.communicate()
        finally:
            board.terminate()
    assert lines == expected
    assert live.returncode == board.returncode == 0
