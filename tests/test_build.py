"""Builds with the real tools. The ULX3S's own is in test_demo.py."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import nullcontext

import pytest
from click.testing import CliRunner

from snn_rpn import UserError, preset
from snn_rpn.cli import main
from snn_rpn_boards import catalogue, ice40, nextpnr, xc7
from snn_rpn_boards.netlist import to_rtlil
from snn_rpn_boards.yosys import synthesise
from snn_rpn_hdl.core import Core
from snn_rpn_hdl.memories import memory_bits
from snn_rpn_model.spec.sensor_port import SensorPort
from snn_rpn_sim.netlist import run_on_ice40_netlist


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
    assert (tmp_path / "loaded").read_bytes() == (folder / "top.bin").read_bytes() != b""

    shown = cli("report", "--json", "--build", folder, "--plot", tmp_path / "boards.png")
    (board,) = json.loads(shown.stdout)["boards"]
    assert board["cells"] == report["cells"] and board["memory_bits"] < board["equation4_bits"]
    assert (tmp_path / "boards.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus")
def test_the_ice40_netlist_gives_the_models_output(tmp_path):
    outcome = run_on_ice40_netlist(preset(width=32, height=32, engines=2), tmp_path, only="traffic|saturation")
    assert len(outcome.passed) == 2 and not outcome.failed, outcome.failed
    cells = json.loads((tmp_path / "cells.json").read_text())["design"]["num_cells_by_type"]
    assert cells["SB_MAC16"] == 6 and cells["SB_SPRAM256KA"] == 4


@pytest.mark.parametrize(
    "fault", [None, {"A_REG": "0"}, {"B_REG": "0"}, {"TOPOUTPUT_SELECT": "11"}, {"BOTOUTPUT_SELECT": "00"}, {"C": [7]}]
)
def test_an_ice40_dsp_with_an_untimed_path_is_refused(tmp_path, fault):
    fields = {"A_REG": "1", "B_REG": "1", "TOPOUTPUT_SELECT": "01", "BOTOUTPUT_SELECT": "01", "C": ["0"], "D": ["0"]}
    cell = {"type": "SB_MAC16"} | dict.fromkeys(("parameters", "connections"), fields | (fault or {}))
    (tmp_path / "top.json").write_text(json.dumps({"modules": {"top": {"cells": {"product": cell}}}}))
    with pytest.raises(UserError, match="product lacks a register") if fault else nullcontext():
        ice40.refuse_untimed_dsps(tmp_path / "top.json")


@pytest.mark.skipif(bool(shutil.which("vivado")), reason="is about a machine without Vivado")
def test_the_arty_gets_a_project_with_every_neuron_in_block_ram(tmp_path):
    result = cli("build", "arty-a7", "-o", tmp_path)
    assert result.exit_code == 0 and "NO BITSTREAM WAS MADE" in result.stdout
    report, project = json.loads((tmp_path / "report.json").read_text()), tmp_path / "project"
    assert report["bitstream"] is report["fmax_mhz"] is None
    for name in re.findall(r"(?:add_files|read_xdc) (top\.\w+)", (project / "top.tcl").read_text()):
        assert (project / name).stat().st_size
    assert (project / "top.v").stat().st_size < 2_000_000  # no line for each word of the memories
    in_blocks = (project / "ram.txt").read_text().replace("pipeline.", "")
    state = [path for path in memory_bits(Core(preset())) if ".memory.ram" in path or ".counts." in path]
    assert len(state) > 20 and all(f"core.{path}." in in_blocks for path in state)


@pytest.mark.parametrize(("slack", "met"), [("1.111", True), ("-2.500", False)])
def test_vivados_timing_report_is_read(tmp_path, monkeypatch, slack, met):
    """Against a stand-in, with a summary in the layout of Vivado's."""
    verdict = "All user specified timing constraints are met." if met else "Timing constraints are not met."
    table = f"    WNS(ns)      TNS(ns)\n    -------      -------\n     {slack}        0.000\n\n{verdict}"
    fake_program(tmp_path, monkeypatch, "vivado", f"echo '{table}' > top_timing.rpt")
    if met:
        assert xc7.run_vivado(tmp_path, 100) == 112.5
    else:
        with pytest.raises(UserError, match=r"timing is missed: 80\.0 MHz"):
            xc7.run_vivado(tmp_path, 100)


@pytest.mark.parametrize(
    ("verilog", "message"),
    [
        ("reg [31:0] r; always @(posedge c) r <= r + i; assign o = r[31];", "timing is missed: .* lower --clock-mhz"),
        ("reg m [0:131071]; reg [16:0] a; reg r; always @(posedge c) begin a <= a + 1; m[a] <= i; r <= m[~a]; end"
         " assign o = r;", "does not fit: it needs 32 ram_blocks of 30; use a smaller --sensor"),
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
    ],
)
def test_an_impossible_build_is_refused_before_the_tools_run(tmp_path, monkeypatch, arguments, message):
    monkeypatch.setenv("PATH", "")
    result = cli("build", *arguments, "-o", tmp_path / "out")
    assert result.exit_code == 1 and message in result.stderr and result.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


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
