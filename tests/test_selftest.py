"""The self-test against simulated boards, sound and with real faults in their memories, multipliers and wires."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from snn_rpn import preset
from snn_rpn.board import ports
from snn_rpn.board.selftest import selftest
from snn_rpn.board.selftest.bench import Bench
from snn_rpn.board.selftest.probes import PRODUCTS, STORED, probes_for, stuck_bits
from snn_rpn.board.selftest.sensor import listen, sensor_report
from snn_rpn.board.selftest.trials import STAGES
from snn_rpn.cli import main
from snn_rpn_model.spec.description import Description
from snn_rpn_model.spec.sensor_port import SensorPort
from snn_rpn_sim.board import ACKNOWLEDGE_WIRE, REQUEST_WIRE
from snn_rpn_sim.breakage import load_noise, memories
from snn_rpn_sim.virtual_board import on_terminal, virtual_model
from test_board import CONFIG, OPTIONS, moving_square, open_session, plug_in


@pytest.fixture(scope="module")
def virtual():
    return virtual_model(CONFIG)


def test_build_ends_with_a_self_test_that_a_sound_board_passes(virtual, tmp_path, monkeypatch):
    """The tools are left out: the board is a simulated one that holds this build already."""
    for step in ("check_programmer", "build", "summary", "program"):
        monkeypatch.setattr(f"snn_rpn_boards.build.{step}", lambda *_, **__: "")
    board = plug_in(virtual).board
    load_noise(board, 1)
    with on_terminal(board) as port:
        bridge = SimpleNamespace(vid=0x0403, pid=0x6010)
        halves = [
            SimpleNamespace(**vars(bridge), device=d, location=f"1-2:1.{n}") for n, d in enumerate(["jtag", port])
        ]
        monkeypatch.setattr(ports, "comports", lambda: halves)
        result = CliRunner().invoke(main, ["build", "ulx3s", "-o", str(tmp_path / "out"), "--program", *OPTIONS])
    assert result.exit_code == 0, result.output
    for text in ("virtual at 6 MHz", "width=96, height=72", "x = 0 to 95 and y = 0 to 71", "The board works"):
        assert text in result.stdout
    rate_hz = int(result.stdout.split("sensor  ")[-1].split()[0].replace(",", ""))
    assert rate_hz == pytest.approx(30_000, rel=0.05)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("memory", "neurons' memory is stuck at 1: bit 3 of the potential, at the neuron in column 2 and row 0"),
        ("multiplier", "a multiplier is wrong: bit 11 of the product leak × potential is stuck at 0"),
        ("wire", "data wire 3 is stuck low"),
    ],
)
def test_a_broken_virtual_board_fails_with_the_cause(fault, cause, monkeypatch):
    if fault == "wire":
        monkeypatch.setattr("snn_rpn.board.selftest.STAGES", [])  # which the test above has passed
    result = CliRunner().invoke(
        main, ["selftest", "--port", "virtual", "--fault", fault, "--listen-s", "0.1", *OPTIONS]
    )
    assert result.exit_code == 1 and cause in result.stderr and "The board works" not in result.stdout


@pytest.mark.parametrize(
    ("memory", "word", "bit", "level", "check", "cause"),
    [
        ("outbox", 9, 20, 1, "link", "a buffer of the link"),
        ("inbox", 700, 2, 0, "link", "a buffer of the link"),
        ("counts", 17, 33, 0, "counts", "spike counts, .* at the neuron in column 1 and row 1"),
        ("pixels", 215, 31, 0, "pixels", "pixels' memory .* at the neuron in column 15 and row 11"),
        ("pixels", 0, 0, 1, "pixels", "pixels' memory .* at the neuron in column 0 and row 0"),
        ("habits2", None, 15, 0, "background", "a memory of the background"),
    ],
)
def test_a_stuck_bit_in_each_other_memory(virtual, monkeypatch, memory, word, bit, level, check, cause):
    monkeypatch.setattr("snn_rpn.board.selftest.STAGES", [stage for stage in STAGES if stage.name == check])
    monkeypatch.setattr("snn_rpn.board.transport.STALL_S", 0.05)
    if check != "link":
        monkeypatch.setattr("snn_rpn.board.selftest.echo_fault", lambda _: None)
    cable = plug_in(virtual)
    [part] = (part for path, part in memories(cable.board).items() if memory in path)
    cable.board.stick_bit(part, bit, level, None if word is None else range(word, word + 1))
    *_, last = selftest(open_session(cable))
    assert last.failed and last.check == check and re.search(cause, last.text)


@pytest.mark.parametrize("config", [preset(), preset("paper"), preset(object_px=5, stamp_bits=7)])
def test_the_probes_show_every_bit_of_a_neuron_and_of_a_product(config):
    """Some change no result: a product's top bit is always low, and rounding drops a lone product's lowest."""
    probes, top = [*probes_for(config, STORED), *probes_for(config, PRODUCTS)], config.state_bits + 9
    faults = [stuck for stuck in stuck_bits(config) if stuck.field in STORED + PRODUCTS]
    unseen = {stuck for stuck in faults if all(probe.peak(stuck) == probe.peak() for probe in probes)}
    dropped = {("fade × current", bit, level) for bit in (*range(8), top) for level in (0, 1)}
    assert unseen == dropped | {(product, top, 0) for product in PRODUCTS}


def sensor_finding(cable, seconds=0.06):
    return sensor_report(listen(Bench(open_session(cable), CONFIG), cable.board.model.port, seconds))


@pytest.mark.parametrize(
    ("stuck", "cause"),
    [
        ({0: 1}, "data wire 0 is stuck high"),
        ({7: 0}, "data wire 7 is stuck low"),
        ({2: 0, 6: 1}, "data wire 2 is stuck low, and data wire 6 is stuck high"),
        ({8: 0}, "data wire 8 is stuck low"),
        ({8: 1}, "data wire 8 is stuck high"),
        ({REQUEST_WIRE: 0}, "the request stays low"),
        ({ACKNOWLEDGE_WIRE: 1}, "the request stays low"),
    ],
)
def test_a_stuck_wire_is_named(virtual, stuck, cause):
    cable = plug_in(virtual)
    load_noise(cable.board, 0.1)
    for wire, level in stuck.items():
        cable.board.stick_wire(wire, level)
    text, failed = sensor_finding(cable)
    assert failed and text.startswith(cause)


def test_no_sensor_and_a_small_object_are_no_faults_but_a_larger_sensor_is(virtual):
    cable, square = plug_in(virtual), moving_square(2000, 10**6, side=14)
    text, failed = sensor_finding(cable)
    assert not failed and text.startswith("no event came")
    square["t"], square["x"], square["y"] = np.arange(len(square)) * 25, square["x"] % 14, square["y"] % 14
    cable.board.load_sensor(square)
    text, failed = sensor_finding(cable)
    assert not failed and "x = 0 to 13" in text and "to judge data wires 5, 6, 7" in text
    square["x"], square["y"] = np.random.default_rng(0).integers(128, size=(2, len(square)))
    cable.board.load_sensor(square)
    text, failed = sensor_finding(cable)
    assert failed and "of the pixels lie outside 96x72" in text


@pytest.mark.parametrize(
    ("config", "options", "text"),
    [
        (preset(engines=1, frame_ms=10, min_spikes=3), {}, "engines=1"),
        (preset("paper", width=346), {"row_delay_ns": 80}, 'preset="paper" width=346 row_delay_ns=80'),
        (preset(object_px=5, deviations=0), {"plain_wiring": True}, "object_px=5 deviations=0.0 plain_wiring=true"),
        (preset(window=12, bin_px=1, lateral_weight=0.5), {}, "window=12 lateral_weight=0.5 bin_px=1"),
        (preset(tick_us=256, tau_g_ms=20), {}, "tick_us=256 tau_g_ms=20.0"),
    ],
)
def test_a_description_is_short_and_gives_the_build_parameters_back(config, options, text):
    port = SensorPort(config.width, config.height, **options)
    assert Description.of("Board", 25.5, config, port).to_text() == f"Board 25.5 {text}"
    description = Description.from_text(f"Board 25.5 {text}")
    assert (description.config.build_parameters, description.port) == (config.build_parameters, port)
