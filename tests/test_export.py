"""`snn-rpn export`: every check runs on the files that the command wrote."""

import io
import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from exports import OPTIONS, TINY, compile_c, config_of, example_program, export, needs, rtl, shell
from snn_rpn import detect, preset
from snn_rpn.boxes_file import BoxWriter
from snn_rpn.export import Ip
from snn_rpn.export.folder import c_files
from snn_rpn.export.rendering import render
from snn_rpn.recordings.view import View
from snn_rpn_boards.tools import run_tool
from snn_rpn_hdl.axi.wrapper import AxiWrapper
from snn_rpn_model.network import Network
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.axi import AXI_REGISTERS, STATUS_BITS, InputPort
from snn_rpn_model.spec.background import GRADE_BITS
from snn_rpn_model.spec.formats import EVENT
from snn_rpn_model.spec.registers import REGISTERS, register_writes
from snn_rpn_model.spec.view_registers import MASK_COUNT, mask_writes, view_registers
from snn_rpn_model.spec.words import InputEncoder, Kind, encode_proposals
from snn_rpn_sim import runner, simulators

ROOT = Path(__file__).parents[1]
# With which of the bench's tests. The rest do not depend on the format.
BENCHED = {"events": None, "evt2": "anywhere|every_clock|flush_register|time_faults", "softcore": "a_stop"}
BENCHED |= {"evt21": "borders|every_clock|time_faults|evt21", "evt3": "borders|wrap|every_clock|time_faults"}


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
@pytest.mark.parametrize(("kind", "only"), BENCHED.items())
def test_the_verilog_gives_the_models_output_under_cocotbext_axi(exported, kind, only, simulator, tmp_path):
    if simulator not in simulators.installed():
        pytest.skip(f"needs {simulators.PROGRAMS[simulator]}")
    design = partial(AxiWrapper, port=InputPort(kind if kind.startswith("evt") else "events"))
    case = runner.Case("axi", kind, config_of(exported(kind)), design)
    built = simulators.prepare_verilog(simulator, [Path(shutil.copy(rtl(exported(kind)), tmp_path))], tmp_path)
    outcome = runner.run_built(case, built, tmp_path, only=only)
    assert outcome.passed
    assert not outcome.failed, outcome.log.read_text()[-3000:]


@needs("verilator")
@pytest.mark.parametrize("kind", OPTIONS)
def test_the_verilog_passes_lint_with_no_waiver(exported, kind):
    path = rtl(exported(kind))
    assert "lint_off" not in path.read_text()
    result = shell("verilator", "--lint-only", path.name, cwd=path.parent)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("kind", ["softcore", "default", "paper"])
def test_every_module_starts_with_the_tops_name(exported, kind):
    path = rtl(exported(kind))
    top, *others = sorted(re.findall(r"^module (\S+)\s*\(", path.read_text(), re.MULTILINE))
    assert top == path.stem
    assert others and all(re.fullmatch(rf"{top}_\w+", name) for name in others)


@pytest.mark.parametrize("kind", ["softcore", "default", "paper"])
def test_the_top_comes_first_with_its_ports_in_groups_and_memories_say_what_they_hold(exported, kind):
    path = rtl(exported(kind))
    verilog = path.read_text()
    top, ports = re.search(r"^module (\w+) \((.*?)^\);", verilog, re.MULTILINE | re.DOTALL).groups()
    groups = [re.findall(r"put +\w+ +\S* +([a-z]+_[a-z]+|\w+)", group) for group in ports.split("\n  // ")[1:]]
    assert top == path.stem and verilog.index("\nmodule ") == verilog.index(f"\nmodule {top} ")
    assert [set(group) for group in groups[:4]] == [{"aclk", "aresetn"}, {"s_axis"}, {"m_axis"}, {"s_axi"}]
    memories = re.findall(r"reg \S+ (\S+) \[\d+:0\];", verilog)
    assert len(set(memories)) == len(memories) and "uninitialised" not in verilog
    assert {"convolution_neurons0", "decay0"} <= set(memories)


@pytest.mark.parametrize("kind", ["softcore", "default"])
def test_the_licence_goes_with_the_files(exported, kind):
    folder = exported(kind)
    assert (folder / "LICENSE.snn-rpn").read_text() == (ROOT / "LICENSE").read_text()
    data = {".mem", ".csv", ".toml", ".json", ".snn-rpn", ".VexRiscv", ""}
    for path in folder.rglob("*"):
        assert path.suffix in data or "SPDX-License-Identifier: BSD-2-Clause" in path.read_text()[:60], path
    notices = [path.name for path in sorted(folder.glob("rtl/*")) if "Spinal HDL contributors" in path.read_text()]
    assert notices == (["LICENSE.VexRiscv", "top.v"] if kind == "softcore" else [])


def test_only_the_tables_have_initial_values(exported):
    config, verilog = preset(), rtl(exported("default")).read_text()
    assert len(re.findall(r"\[\d+\] = \d+'", verilog)) == config.engines * (config.horizon_ticks + 2**GRADE_BITS)


def test_no_input_reaches_an_output_without_a_register(exported, tmp_path):
    shutil.copy(rtl(exported("evt2")), tmp_path)
    steps = "read_verilog top.v; hierarchy -top top; proc; flatten; select -assert-none i:* %coe* o:* %i"
    run_tool("yosys", "-q", "-p", f"{steps}; select -assert-min 20 i:* %coe* t:* %i", folder=tmp_path)


@needs("iverilog")
@pytest.mark.parametrize(
    ("kind", "file", "old", "new", "verdict"),
    [
        ("events", "testbench/top_tb.v", "^", "", "PASS"),
        ("evt2", "testbench/top_tb.v", "^", "", "PASS"),
        ("softcore", "testbench/top_tb.v", "^", "", "PASS"),
        ("fifo", "testbench/top_tb.v", r"\.s_axis_tkeep\(\w+\)", ".s_axis_tkeep()", "PASS"),  # left open
        ("events", "testbench/output.mem", "^0", "1", "FAIL: wrong output"),
        ("events", "testbench/output.mem", r"\w+\n$", "", "FAIL: the .mem files"),
        ("events", "rtl/top.v", "_ <= convolution_neurons", "_ <= ~convolution_neurons", "FAIL: wrong output"),
    ],
)
def test_the_testbench_passes_and_can_fail(exported, tmp_path, kind, file, old, new, verdict):
    folder = shutil.copytree(exported(kind), tmp_path / "ip")
    (folder / file).write_text(re.sub(old, new, (folder / file).read_text(), count=1))
    shell("iverilog", "-g2005", "-o", "simulation", "top_tb.v", "../rtl/top.v", cwd=folder / "testbench", check=True)
    result = shell("vvp", "simulation", cwd=folder / "testbench")
    assert verdict in result.stdout
    assert (result.returncode == 0) == (verdict == "PASS")


@pytest.mark.parametrize("kind", ["default", "paper", "softcore"])
def test_the_c_example_turns_packets_into_the_models_boxes(exported, kind):
    folder = exported(kind)
    boxes = (folder / "testbench/boxes.csv").read_text()
    result = shell(example_program(folder), input=(folder / "testbench/output.mem").read_text())
    assert (result.returncode, result.stdout) == (0, boxes)
    assert boxes.count("\n") > 3


@pytest.mark.parametrize("kind", ["default", "softcore"])
def test_the_c_example_refuses_a_packet_of_a_wrong_length(exported, kind):
    words = (exported(kind) / "testbench/output.mem").read_text().splitlines(keepends=True)
    faults = {"whole records": words[1:], "cut short": words[:-1], "longer": ["0\n"] * 10_000, "hex": ["t,x,y\n"]}
    for cause, lines in faults.items():
        result = shell(example_program(exported(kind)), input="".join(lines))
        assert result.returncode == 1 and cause in result.stderr


def test_the_c_example_prints_in_the_sensors_pixels_what_detect_prints(tmp_path):
    config = preset(roi=(7, 20, 200, 131), binning=3, flip_x=True, frame_ms=20.0)
    events, text = generate(SceneSpec(duration_s=3)).events, io.StringIO()
    events["t"] -= events["t"][0]
    BoxWriter(text).write(boxes := detect(events, config))
    network = Network(config.network, 0)
    proposals = np.concatenate([network.feed(View.of(config.view).apply(events)), network.flush()])
    lines = []
    for frame in np.unique(proposals["frame"]):
        lines += [*encode_proposals(config, proposals[proposals["frame"] == frame]).ravel(), 1 << 32 | int(frame)]
    write_c(Ip(config), tmp_path)
    assert shell(example_program(tmp_path), input="".join(f"{word:x}\n" for word in lines)).stdout == text.getvalue()
    assert boxes["vx"].any() and (boxes["x"] + boxes["w"]).max() == 207


def write_c(ip, folder):
    (folder / "c/clustering").mkdir(parents=True)
    for file, text in c_files(ip).items():
        (folder / "c" / file).write_text(text)


@pytest.mark.parametrize("clustering", ["host", "softcore"])
@pytest.mark.parametrize("name", ["snn", "snn_clustering", "snn_index", "print"])
def test_the_c_compiles_under_a_name_that_it_uses_itself(tmp_path, name, clustering):
    write_c(Ip(preset(binning=2), name, clustering=clustering), tmp_path)
    compile_c(tmp_path, "-std=c99", "-c", "c/example.c")


DRIVER = r"""
#include <stdio.h>
#include "snn_rpn.h"
static uint32_t window[2048];
int main(void) {
    printf("%d\n", snn_rpn_configure(window));
    window[SNN_RPN_REG_IDENTITY / 4] = SNN_RPN_IDENTITY;
    window[SNN_RPN_REG_BUILD_HASH / 4] = SNN_RPN_BUILD_HASH;
    printf("%d\n", snn_rpn_configure(window));
    window[SNN_RPN_REG_STATUS / 4] = SNN_RPN_STATUS_STOPPED;
    printf("%d\n", snn_rpn_configure(window));
    snn_rpn_start(window);
    snn_rpn_flush(window);
    printf("%llu\n", (unsigned long long)snn_rpn_input_word(123456789, 239, 40000, SNN_RPN_TIME));
    for (uint32_t offset = 0; offset < sizeof window; offset += 4) printf("%u\n", snn_rpn_read(window, offset));
}
"""


@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_header_writes_what_the_python_driver_writes(exported, tmp_path, language):
    (tmp_path / "driver").write_text(DRIVER)
    program = compile_c(tmp_path, "-I", exported("default") / "c", "-nostdinc++", "-x", language, "driver")
    other_build, blocked, done, word, *window = map(int, shell(program).stdout.split())
    assert (other_build, blocked, done) == (-1, -2, 0)
    assert [word] == InputEncoder(0).encode(np.array([(123456789, 239, 40000, 0)], EVENT), Kind.TIME).tolist()
    expected = dict(register_writes(preset()))
    expected |= {REGISTERS[name].address: REGISTERS[name].value(preset()) for name in ("identity", "build_hash")}
    expected |= {AXI_REGISTERS[name].address: 1 for name in ("run", "flush", "status")}
    assert window == [expected.get(address, 0) for address in range(len(window))]


MASK_DRIVER = r"""
#include <stdio.h>
#include "snn_rpn.h"
static uint32_t window[2048];
int main(void) {
    for (int n = 0; n < 2048; n++) window[n] = 1;
    window[SNN_RPN_REG_IDENTITY / 4] = SNN_RPN_IDENTITY;
    window[SNN_RPN_REG_BUILD_HASH / 4] = SNN_RPN_BUILD_HASH;
    window[0x40] = 0;
    printf("%d\n", snn_rpn_configure(window));
    window[SNN_RPN_REG_MASK_COUNT / 4] = 6;
    printf("%d\n", snn_rpn_configure(window));
    printf("%d\n", snn_rpn_set_mask(window, 2, 200, 7, 100, 9));
    printf("%d\n", snn_rpn_set_mask(window, 6, 1, 1, 1, 1));
    for (int n = 0; n < 2048; n++) printf("%u\n", window[n]);
}
"""


def test_the_header_sets_masks_and_needs_room_for_them(tmp_path):
    masks = [(1, 2, 3, 4), (5, 6, 7, 8), (200, 7, 100, 9)]
    write_c(Ip(preset(masks=masks[:2])), tmp_path)
    (tmp_path / "driver.c").write_text(MASK_DRIVER)
    results = list(map(int, shell(compile_c(tmp_path, "-I", "c", "driver.c")).stdout.split()))
    expected, window = dict(mask_writes(preset(masks=masks), 6)), results[4:]
    assert results[:4] == [-1, 0, 0, -1] and window[MASK_COUNT.address] == 6
    assert {address: window[address] for address in expected} == expected and window[max(expected) + 1] == 1


def test_more_masks_than_the_hardware_holds_are_refused_at_once(tmp_path):
    result = export(*(f"--mask={x},0,1,1" for x in range(33)), "-o", tmp_path / "ip")
    assert result.exit_code == 1 and "up to 32 masks, not 33" in result.stderr and not list(tmp_path.iterdir())


@needs("tclsh")
def test_the_vivado_script_is_sound_tcl_and_finds_the_verilog(exported):
    """Vivado's own commands are only echoed."""
    folder = exported("default")
    stand_in = """
        proc unknown args {puts $args; return object}
        proc add_files {option files} {puts "found [file exists [lindex $files 0]]"}
        if {[catch {source package_vivado.tcl} why]} {puts stderr $why}
    """
    result = shell("tclsh", input=stand_in, cwd=folder)
    assert not result.stderr
    assert "found 1" in result.stdout and result.stdout.endswith("close_project\n")
    assert re.findall(r"add_register (\w+)", result.stdout) == [*REGISTERS, *AXI_REGISTERS, *view_registers(preset())]


@pytest.mark.parametrize(("kind", "identity"), [("events", b"SRP1"), ("softcore", b"SRP2")])
def test_the_identity_names_the_layout_of_the_records(exported, kind, identity):
    assert f"TOP_IDENTITY 0x{identity.hex()}u" in (exported(kind) / "c/top.h").read_text()


def test_the_manual_holds_the_register_table():
    tables = render("registers.md", Ip(preset(), clustering="softcore")).partition("\n\n")[2]
    assert tables in (ROOT / "docs/ip.md").read_text(encoding="utf-8")


def test_the_readme_states_what_the_manual_does(exported):
    readme, manual = (exported("evt2") / "README.md").read_text(), (ROOT / "docs/ip.md").read_text()
    lines = manual[manual.index("## Ports") :].splitlines()
    missing = [line for line in lines if line not in readme and "](" not in line]
    registers = render("registers.md", Ip(preset(), clustering="softcore"))
    assert missing and all(line in registers for line in missing)
    assert "](" not in readme and "EVT 2.0, a word of 32 bits" in readme


def test_the_first_releases_registers_keep_their_offsets_and_bits():
    names = "identity build_hash sensor events dropped origin_us frame_us dead_ticks pixel_threshold weight threshold"
    places = [0, 0x4, 0x8, 0xC, 0x10, *range(0x20, 0x3C, 4), *range(0xC0, 0xD0, 4)]
    released = dict(zip(f"{names} lateral_weight run flush status untimed".split(), places, strict=True))
    assert released.items() <= {register.name: 4 * register.address for register in Ip(preset()).registers}.items()
    assert list(STATUS_BITS)[:4] == ["stopped", "ready", "started", "refused"]


def test_exporting_again_from_the_saved_configuration_gives_the_same_ip_and_keeps_other_files(exported, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert export("--name", "top", "--config", exported("events") / "config.toml", "-o", tmp_path).exit_code == 0
    assert rtl(tmp_path).read_text() == rtl(exported("events")).read_text()
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.fixture
def quick_verilog(monkeypatch):
    monkeypatch.setattr("snn_rpn.export.folder.verilog", lambda ip: f"// {ip}\n")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_export_replaces_an_earlier_one(tmp_path, quick_verilog):
    for options in ["--name left", "--name right", "--name left --frame-ms 7"]:
        assert export(*TINY.split(), *options.split(), "-o", tmp_path).exit_code == 0
    assert config_of(tmp_path).frame_ms == 7
    assert sorted(path.name for path in tmp_path.glob("rtl/*")) == ["left.v", "right.v"]


@pytest.mark.parametrize("after_an_export", [False, True])
@pytest.mark.parametrize("name", ["README.md", "config.toml", "c/example.c", "rtl/top.v"])
def test_an_export_never_replaces_what_somebody_else_wrote(tmp_path, quick_verilog, name, after_an_export):
    if after_an_export:
        export(*TINY.split(), "-o", tmp_path)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    result = export(*TINY.split(), "--frame-ms", "7", "-o", tmp_path)
    assert result.exit_code == 1 and str(tmp_path / name) in result.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--name 2d -o ip", "must be a-z"),
        ("--name a;b -o ip", "must be a-z"),
        ("--name event --sensor 32x32 -o ip", "keyword"),
        ("--name aclk -o ip", "a port"),
        ("--input evt3 --halves legacy -o ip", "only EVT 2.1"),
        ("--fifo 100 -o ip", "power of two"),
        ("--sensor 9x9 -o ip", "outside its range"),
        ("-o config.toml", "is a file"),
        ("--config config.toml -o .", "is also an input"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    Path("config.toml").write_text("threshold = 4\n")
    result = export(*options.split())
    assert result.exit_code == 1 and cause in result.stderr.splitlines()[-1]
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("config.toml", "threshold = 4\n")]
