"""Builds with the real tools. The ULX3S's own is in test_demo.py, and the Arty's in .ci/check-wheel."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from amaranth import ClockDomain, Module, Signal
from amaranth.sim import Simulator
from click.testing import CliRunner

from snn_rpn import UserError, preset
from snn_rpn.cli import main
from snn_rpn_boards import catalogue, ice40, nextpnr
from snn_rpn_boards.advice import advise
from snn_rpn_boards.design import Design
from snn_rpn_boards.limits import TooLarge, TooSlow
from snn_rpn_boards.netlist import to_rtlil
from snn_rpn_boards.ram_blocks import count_ram_blocks
from snn_rpn_boards.reset import PowerOnReset
from snn_rpn_boards.yosys import count, synthesise
from snn_rpn_hdl.core import Core
from snn_rpn_model.spec.sensor_port import SensorPort
from snn_rpn_sim.netlist import FLOWS, run_on_netlist


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def fake_program(tmp_path, monkeypatch, name, script):
    program = tmp_path / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")


def test_the_icebreaker_keeps_up_with_a_davis240_and_is_programmed(tmp_path, monkeypatch):
    fake_program(tmp_path, monkeypatch, "iceprog", f'cp "$1" {tmp_path}/loaded')
    monkeypatch.setattr("snn_rpn.board.ports.comports", list)  # leaves any real board alone
    folder = tmp_path / "a folder; $x"
    result = cli("build", "icebreaker", "-o", folder, "--program")
    assert result.exit_code == 0, result.output
    report = json.loads((folder / "report.json").read_text())
    assert report["fmax_mhz"] >= report["clock_mhz"] >= 12 * report["cycles_per_event"]
    assert (report["sensor"], report["cells"]["dsps"], report["cells"]["spram_blocks"]) == ("240x180", 3, 4)
    counted = Design.choose(catalogue.load("icebreaker"), preset(engines=1), None, "host").ram_blocks
    assert counted.items() <= report["cells"].items()
    assert report["versions"].keys() == {"yosys", "nextpnr-ice40"} and report["versions"]["yosys"] in result.stdout
    assert (tmp_path / "loaded").read_bytes() == (folder / "top.bin").read_bytes() != b""

    shown = cli("report", "--json", "--build", folder, "--plot", tmp_path / "boards.png")
    (board,) = json.loads(shown.stdout)["boards"]
    assert board["cells"] == report["cells"] and board["memory_bits"] < board["equation4_bits"]
    assert (tmp_path / "boards.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus")
@pytest.mark.parametrize(
    ("family", "size", "hard_cells"),
    [
        ("ice40", {"width": 32, "height": 32, "engines": 2}, {"SB_MAC16": 6, "SB_SPRAM256KA": 4}),
        ("ecp5", {"width": 64, "height": 48, "engines": 1}, {"MULT18X18D": 3}),
        ("xc7", {"width": 32, "height": 32, "engines": 1}, {}),
    ],
    ids=["ice40", "ecp5", "xc7"],
)
def test_the_netlist_gives_the_models_output_and_has_the_blocks_that_were_counted(tmp_path, family, size, hard_cells):
    outcome = run_on_netlist(family, preset(**size), tmp_path, only="traffic|saturation")
    assert len(outcome.passed) == 2 and not outcome.failed, outcome.failed
    cells = json.loads((tmp_path / "cells.json").read_text())["design"]["num_cells_by_type"]
    assert hard_cells.items() <= cells.items()
    chips = FLOWS[family].family
    counted = count_ram_blocks(Core(preset(**size), chips.fabric), chips.ram_kinds)
    assert counted["ram_blocks"] == count(cells, "SB_RAM40", "DP16KD", "RAMB18") > 0


@pytest.mark.parametrize(
    "fault", [None, {"A_REG": "0"}, {"B_REG": "0"}, {"TOPOUTPUT_SELECT": "11"}, {"BOTOUTPUT_SELECT": "00"}, {"C": [7]}]
)
def test_an_ice40_dsp_with_an_untimed_path_is_refused(tmp_path, fault):
    fields = {"A_REG": "1", "B_REG": "1", "TOPOUTPUT_SELECT": "01", "BOTOUTPUT_SELECT": "01", "C": ["0"], "D": ["0"]}
    cell = {"type": "SB_MAC16"} | dict.fromkeys(("parameters", "connections"), fields | (fault or {}))
    (tmp_path / "top.json").write_text(json.dumps({"modules": {"top": {"cells": {"product": cell}}}}))
    with pytest.raises(UserError, match="product lacks a register") if fault else nullcontext():
        ice40.refuse_untimed_dsps(tmp_path / "top.json")


@pytest.mark.parametrize(
    ("verilog", "message"),
    [
        ("reg [31:0] r; always @(posedge c) r <= r + i; assign o = r[31];", "timing is missed: .* clock of 200 MHz"),
        ("reg m [0:131071]; reg [16:0] a; reg r; always @(posedge c) begin a <= a + 1; m[a] <= i; r <= m[~a]; end"
         " assign o = r;", "does not fit: it needs 32 ram_blocks of 30"),
    ],
    ids=["slow", "large"],
)  # fmt: skip
def test_a_design_that_is_too_slow_or_too_large_fails(tmp_path, verilog, message):
    (tmp_path / "top.il").write_text("")
    (tmp_path / "top.v").write_text(f"module top(input c, input i, output o); {verilog} endmodule")
    synthesise(tmp_path, "read_verilog top.v", "synth_ice40 -no-rw-check -top top -json top.json")
    with pytest.raises(UserError, match=message):
        nextpnr.place_and_route(
            "nextpnr-ice40", ["--up5k", "--freq", "200"], {"ICESTORM_RAM": "ram_blocks"}, tmp_path, 200
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ulx3s", "--sensor", "1280x720"], "does not fit: it needs"),
        (["ulx3s", "--device", "12F"], "device = '12F' is not one of 25F, 45F, 85F"),
        (["ulx3s", "--clock-mhz", "33"], "clock_mhz = 33 is not one of 25, 30"),
        (["ulx3s", "--set", "stride=4"], "stride = 4 is outside its range, 5 to 8"),
        (["icebreaker", "--clustering", "softcore"], "clustering = 'softcore' is not one of host"),
        (["icebreaker", "--program"], "--program needs iceprog"),
        (["ulx3s", "--tools", "vivado"], "only for Xilinx boards"),
        (["arty-a7", "--tools", "open"], "`snn-rpn fetch xilinx` gets them"),
        (["arty-a7", "--program"], "--program needs a bitstream, but Vivado is not on the PATH"),
        (["arty-a7", "--sensor", "1280x720"], "its memory fits with --device 100T or --bin 2"),
    ],
)
def test_an_impossible_build_is_refused_before_the_tools_run(tmp_path, monkeypatch, arguments, message):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("SNN_RPN_CACHE", str(tmp_path))  # and so no tools that were fetched
    result = cli("build", *arguments, "-o", tmp_path / "out")
    assert result.exit_code == 1 and message in result.stderr and result.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("board", "options"),
    [
        ("ulx3s", ["--sensor", "1280x720"]),
        ("ulx3s", ["--sensor", "640x480", "--preset", "paper"]),
        ("icebreaker", ["--sensor", "346x260", "--set", "window=6"]),
    ],
)
def test_each_remedy_for_too_little_memory_works(tmp_path, board, options):
    _, remedies = cli("build", board, *options, "-o", tmp_path).stderr.split("its memory fits with ")
    for remedy in map(str.split, remedies.split(" or ")):
        device, changes = (
            (remedy[1], []) if remedy[0] == "--device" else (next(iter(catalogue.load(board).devices)), remedy)
        )
        assert device in json.loads(cli("report", "--json", *options, *changes).stdout)["chips"][board]["fits"], remedy


@pytest.mark.parametrize(
    ("board", "device", "parameters", "fault", "advice"),
    [
        ("icebreaker", None, {"engines": 1}, TooLarge("luts", 5400, 5280), "try --set deviations=0"),
        ("icebreaker", None, {"engines": 1}, TooLarge("dsps", 9, 8), "it needs a larger chip than this board has"),
        ("icebreaker", None, {"engines": 4}, TooLarge("dsps", 12, 8), "try --set engines=2"),
        ("ulx3s", None, {"engines": 1, "deviations": 0}, TooLarge("luts", 50_000, 24_288), "try --device 85F"),
        ("ulx3s", "85F", {}, TooSlow(93.0, 100, Path()), "use --clock-mhz 90"),
        ("ulx3s", "85F", {}, TooSlow(93.0, 100, Path(), margin=0.1), "use --clock-mhz 80"),
    ],
)
def test_advice_leaves_out_what_is_so_already_or_would_not_help(board, device, parameters, fault, advice):
    assert advise(Design.choose(catalogue.load(board), preset(**parameters), device, "host"), fault) == advice


@pytest.mark.parametrize(
    ("runs", "outcome"),
    [
        ([(130, True), (105, False), (120, False)], (120, 3)),
        ([(130, True)] * 4, "violates a hold time"),
        ([(105, False)] * 4, "105.0 MHz against a clock of 100 MHz and a margin of 10%"),
    ],
)
def test_a_seed_fails_on_a_hold_time_and_within_the_margin(tmp_path, runs, outcome):
    """Against a stand-in for nextpnr, with the wording of its log."""

    def stand_in(*arguments):
        fmax_mhz, violates_hold = runs[int(arguments[arguments.index("--seed") + 1]) - 1]
        (tmp_path / "routing.json").write_text(json.dumps({"fmax": {"clk": {"achieved": fmax_mhz, "constraint": 100}}}))
        (tmp_path / "routing.log").write_text("Warning: Hold/min time violation for clock 'clk'" * violates_hold)

    with pytest.raises(UserError, match=outcome) if isinstance(outcome, str) else nullcontext():
        assert nextpnr.try_seeds(stand_in, tmp_path, 100, margin=0.1) == outcome


def test_reset_lasts_until_the_clock_has_been_steady_for_long_enough():
    m, steady, least = Module(), Signal(), ice40.RAM_START_UP_US * 25.5
    m.domains.sync = sync = ClockDomain()
    m.submodules.reset = PowerOnReset(steady, least)

    async def bench(context):
        for _ in range(2):  # the second time, the PLL has lost its lock
            resets = []
            for clock in range(3000):
                context.set(steady, clock >= 700)
                await context.delay(1e-6)
                resets.append(context.get(sync.rst))
            assert resets == sorted(resets, reverse=True) and least <= sum(resets) - 700 <= 2 * least

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


def test_a_verilator_that_is_too_old_is_not_called_missing(tmp_path, monkeypatch):
    fake_program(tmp_path, monkeypatch, "verilator", "echo Verilator 5.006 2023-01-22")
    result = cli("regress", "--simulator", "verilator")
    assert result.exit_code == 1 and "5.036 or later" in result.stderr


def test_a_tool_that_fails_in_a_worker_process_gets_one_line(tmp_path, monkeypatch):
    fake_program(tmp_path, monkeypatch, "iverilog", "echo top.v:3: syntax error; exit 2")
    command = [sys.executable, "-c", "from snn_rpn.cli import main; main()", "regress", "records", "--simulator=icarus"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.splitlines()[1:] == ["Error: icarus failed: top.v:3: syntax error"]


def test_rtlil_does_not_spell_out_the_memories_that_logic_clears():
    config = preset(width=320, height=240)
    words = to_rtlil(Core(config)).split()
    long_constants = [word for word in words if len(word) > 200]  # the tables, which take under 30,000 bits
    assert 0 < sum(map(len, long_constants)) < config.width * config.height / 2


@pytest.mark.parametrize("name", catalogue.NAMES)
def test_a_board_has_pins_for_the_largest_sensor(name):
    pins = catalogue.load(name).aer_pins
    assert len(set(pins)) == len(pins) >= 2 + SensorPort(2048, 2048).wires
