"""The parts of the Xilinx flows. .ci/check-wheel makes a whole bitstream."""

import json
import re

import pytest

from snn_rpn import UserError
from snn_rpn_boards import catalogue
from snn_rpn_boards.xc7 import OpenXc7, Xc7, fasm, hold, open_flow, toolbox, vivado
from snn_rpn_boards.xc7.fasm import Bit
from test_build import cli, fake_program


@pytest.fixture
def no_tools(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("SNN_RPN_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def tools():
    if not (found := toolbox.find()):
        pytest.skip("needs the open Xilinx tools: snn-rpn fetch xilinx")
    return found


@pytest.fixture
def database(tmp_path):
    """A chip of two tiles, the second of which is the upper word of the first one's kind."""
    place = {"baseaddr": "0x100", "offset": 4, "words": 2}
    alias = {"type": "PAIR", "start_offset": 1, "sites": {"ONLY": "UPPER"}}
    tiles = {
        "PAIR_X0": {"type": "PAIR", "bits": {"CLB_IO_CLK": place, "BLOCK_RAM": place | {"baseaddr": "0x800"}}},
        "HALF_X1": {"type": "HALF", "bits": {"CLB_IO_CLK": place | {"offset": 0, "words": 1, "alias": alias}}},
    }
    (tmp_path / "die").mkdir()
    (tmp_path / "die/tilegrid.json").write_text(json.dumps(tiles))
    (tmp_path / "segbits_pair.db").write_text("PAIR.UPPER.FAST 01_33 !02_34\nPAIR.UPPER.SLOW !01_33 02_34\n")
    (tmp_path / "segbits_pair.block_ram.db").write_text("".join(f"PAIR.INIT[{n:03}] 00_{n}\n" for n in range(8)))
    (tmp_path / "ppips_pair.db").write_text("PAIR.A.B always\n")
    return tmp_path


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        ("PAIR_X0.UPPER.FAST  # a remark\n\nPAIR_X0.A.B", {Bit(0x101, 4 * 32 + 33)}),
        ("HALF_X1.ONLY.SLOW", {Bit(0x102, 2)}),
        ("PAIR_X0.INIT[5:2] = 4'b1011\nPAIR_X0.INIT[7]", {Bit(0x800, 128 + n) for n in (2, 3, 5, 7)}),
    ],
)
def test_features_become_their_bits(database, text, bits):
    assert fasm.assemble(text, database, "die") == bits


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("PAIR_X0.UPPER.FAST\nPAIR_X0.UPPER.SLOW", "contradicts"),
        ("PAIR_X0.UPPER.NEW", "has no PAIR_X0.UPPER.NEW"),
        ("PAIR_X9.UPPER.FAST", "has no PAIR_X9"),
        ("PAIR_X0.INIT[7:0] = 8'hff", "cannot take"),
        ("PAIR_X0.STEPDOWN", "cannot take"),
    ],
)
def test_no_feature_is_dropped_in_silence(database, text, message):
    with pytest.raises(UserError, match=message):
        fasm.assemble(text, database, "die")


def test_a_bitstream_is_read_back_and_a_bit_that_is_lost_is_noticed(tools, tmp_path):
    bits = fasm.assemble("CLBLL_L_X2Y0.SLICEL_X0.ALUT.INIT[3:0] = 4'b1101", tools.database, "xc7a50t")
    assert len(bits) == 3
    open_flow.pack(tools, bits, "xc7a35tcsg324-1", tmp_path)
    with pytest.raises(UserError, match=r"bits of top\.bit are not as they were assembled"):
        open_flow.pack(tools, bits | {Bit(0x7F, 0)}, "xc7a35tcsg324-1", tmp_path)  # a frame that the chip lacks


def test_only_a_register_that_feeds_a_ram_its_data_is_delayed(tmp_path):
    pins = {port: ["0"] for port in hold.DATA_PORTS} | {"DIADI": [2, 3, 2], "ADDRARDADDR": [2]}
    cells = {"flop": {"type": "FDRE", "connections": {"Q": [2]}}, "ram": {"type": "RAMB18E1", "connections": pins}}
    netlist = tmp_path / "top.json"
    netlist.write_text(json.dumps({"modules": {"top": {"cells": cells, "netnames": {"all": {"bits": [2, 3, "0"]}}}}}))
    assert hold.delay_ram_data(netlist) == 1
    _, ram, lut = json.loads(netlist.read_text())["modules"]["top"]["cells"].values()
    assert ram["connections"] == pins | {"DIADI": [4, 3, 4]}
    assert (lut["parameters"], lut["connections"]) == ({"INIT": "10"}, {"I0": [2], "O": [4]})


def test_vivado_is_preferred_and_an_option_chooses(no_tools, tmp_path, monkeypatch):
    family = catalogue.load("arty-a7").family
    for program in toolbox.PROGRAMS:
        fake_program(tmp_path, monkeypatch, program, "")
    monkeypatch.setenv("PRJXRAY_DB_DIR", str(tmp_path))
    with pytest.raises(UserError, match="set PRJXRAY_DB_DIR"):
        family.with_tools(None)
    (tmp_path / "artix7").mkdir()
    assert [type(family.with_tools(name)) for name in (None, "open", "vivado")] == [OpenXc7, OpenXc7, Xc7]
    fake_program(tmp_path, monkeypatch, "vivado", "")
    assert [type(family.with_tools(name)) for name in (None, "open", "vivado")] == [Xc7, OpenXc7, Xc7]


def test_without_tools_the_arty_gets_vivados_project_and_is_told_how_to_get_them(no_tools, tmp_path):
    result = cli("build", "arty-a7", "-o", tmp_path / "out", "--sensor", "32x32", "--set", "engines=1")
    assert result.exit_code == 0 and "NO BITSTREAM WAS MADE" in result.stdout and "fetch xilinx" in result.stdout
    report, project = json.loads((tmp_path / "out/report.json").read_text()), tmp_path / "out/project"
    assert report["bitstream"] is report["fmax_mhz"] is None
    assert re.findall(r"(?:add_files|read_xdc) (top\.\w+)", (project / "top.tcl").read_text()) == ["top.v", "top.xdc"]
    assert "PULLTYPE" in (project / "top.xdc").read_text()
    assert 'ram_style = "block"' in (project / "top.v").read_text()
    assert "engine0.memory.ram" in (project / "ram.txt").read_text()


@pytest.mark.parametrize(
    ("slack", "met", "message"),
    [("1.111", True, None), ("-2.500", False, r"timing is missed: 80\.0 MHz"), ("1.111", False, "a hold time")],
)
def test_vivados_timing_report_is_read(tmp_path, monkeypatch, slack, met, message):
    """Against a stand-in, with a summary in the layout of Vivado's."""
    verdict = "All user specified timing constraints are met." if met else "Timing constraints are not met."
    table = f"    WNS(ns)      TNS(ns)\n    -------      -------\n     {slack}        0.000\n\n{verdict}"
    heading = "| Tool Version : Vivado v.2024.2 (lin64) Build 5239630"
    fake_program(tmp_path, monkeypatch, "vivado", f"echo '{heading}\n{table}' > top_timing.rpt")
    if met:
        assert vivado.run(tmp_path, 100) == (112.5, "2024.2")
    else:
        with pytest.raises(UserError, match=message):
            vivado.run(tmp_path, 100)


def test_a_fetch_that_fails_keeps_the_earlier_tools(no_tools, tmp_path, monkeypatch):
    toolbox.fetched_folder().mkdir(parents=True)
    assert "needs Debian's apt-get" in cli("fetch", "xilinx").stderr
    monkeypatch.setattr(toolbox, "KEYRING", tmp_path)
    script = 'if [ "$1" = indextargets ]; then echo stable file:/nowhere; else echo E: no such suite; exit 100; fi'
    fake_program(tmp_path, monkeypatch, "apt-get", script)
    result = cli("fetch", "xilinx")
    assert result.exit_code == 1 and "apt-get failed: E: no such suite" in result.stderr
    assert list((tmp_path / "cache").iterdir()) == [toolbox.fetched_folder()]
