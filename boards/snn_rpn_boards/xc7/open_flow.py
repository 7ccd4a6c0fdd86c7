"""A 7-series bitstream by Yosys, nextpnr and Project X-Ray. docs/boards.md lists the faults that this steers round."""

import re
import shutil
from pathlib import Path
from typing import Any

from snn_rpn_boards.board import Implementation
from snn_rpn_boards.limits import refuse_overflow
from snn_rpn_boards.nextpnr import try_seeds
from snn_rpn_boards.tools import ToolError, progress, versions
from snn_rpn_boards.xc7 import fasm
from snn_rpn_boards.xc7.cells import resources_used
from snn_rpn_boards.xc7.hold import delay_ram_data
from snn_rpn_boards.xc7.toolbox import NEXTPNR, Toolbox
from snn_rpn_boards.yosys import synthesise

DIES = {"xc7a35t": "xc7a50t", "xc7a100t": "xc7a100t"}
TIMING_MARGIN = 0.1  # nextpnr knows one speed grade, and some of its delays are stand-ins
RAM_LIBRARY, PLAIN_OUTPUTS = Path(__file__).with_name("ramb18.txt"), Path(__file__).with_name("plain_outputs.v")


def synthesise_plainly(folder: Path, *then: str, has_pins: bool = True) -> dict[str, int]:
    """Into LUTs, carry chains, flip-flops and one form of block RAM: no DSP, shift register or LUT RAM."""
    for rules in (RAM_LIBRARY, PLAIN_OUTPUTS):
        shutil.copy(rules, folder)
    synthesis = "synth_xilinx -family xc7 -flatten -top top -nodsp -nosrl" + ("" if has_pins else " -noiopad -noclkbuf")
    steps = [
        f"{synthesis} -run :map_memory",
        "setattr -unset ram_style a:ram_style=distributed",
        f"memory_libmap -lib {RAM_LIBRARY.name}",
        "techmap -map +/xilinx/brams_xc6v_map.v",
        f"{synthesis} -run map_ffram:",
        f"techmap -map {PLAIN_OUTPUTS.name}",
        "select -assert-none t:OBUFT",
    ]
    return synthesise(folder, *steps, *then)


def implement(
    tools: Toolbox, platform: Any, available: dict[str, int], folder: Path, clock_mhz: float
) -> Implementation:
    device = platform.device.removesuffix("i")  # the industrial grade is the same die
    part = f"{device}{platform.package}-1"
    used = resources_used(synthesise_plainly(folder, "write_json top.json"))
    used["luts"] += delay_ram_data(folder / "top.json")
    refuse_overflow(used, available)  # nextpnr would allow a 35T all of its die, which is a 50T's

    _write_pins(platform, folder / "pins.xdc")
    options = ["--device", part, *tools.chip_options(DIES[device]), "--freq", str(clock_mhz), "--placer", "static"]
    options += ["-o", "xdc=pins.xdc", "-o", "fasm=top.fasm"]
    fmax_mhz, seed = try_seeds(
        lambda *arguments: tools.run(NEXTPNR, *arguments, *options, folder=folder), folder, clock_mhz, TIMING_MARGIN
    )
    with progress("Assembling the bitstream"):
        bits = fasm.assemble((folder / "top.fasm").read_text(), tools.database, DIES[device])
        pack(tools, bits, part, folder)
    names = versions("yosys") | tools.versions()
    return Implementation("Yosys, nextpnr and Project X-Ray", names, used, available, "top.bit", fmax_mhz, seed)


def _write_pins(platform: Any, path: Path) -> None:
    """Amaranth's own file escapes the brackets of a bus, and has commands that nextpnr does not know."""
    lines = [
        f"set_property {name} {value} [get_ports {{{port}}}]\n"
        for port, pin, attributes in platform.iter_port_constraints_bits()
        for name, value in {"LOC": pin, **attributes}.items()
    ]
    path.write_text("".join(lines))


def pack(tools: Toolbox, bits: set[fasm.Bit], part: str, folder: Path) -> None:
    """Writes top.bit, and reads it back to see that it has just these bits."""
    (folder / "top.frames").write_text(fasm.frames_text(bits))
    chip = ["--part_file", str(tools.database / part / "part.yaml")]
    files = ["--frm_file", "top.frames", "--output_file", "top.bit"]
    tools.run("xc7frames2bit", *chip, "--part_name", part, *files, folder=folder)
    tools.run("bitread", *chip, "-z", "-y", "-o", "top.bits", "top.bit", folder=folder)
    lines = re.findall(r"bit_(\w+)_(\d+)_(\d+)", (folder / "top.bits").read_text())
    found = {fasm.Bit(int(frame, 16), int(word) * fasm.WORD_BITS + int(bit)) for frame, word, bit in lines}
    if found != bits:
        raise ToolError("xc7frames2bit", f"{len(found ^ bits):,} bits of top.bit are not as they were assembled")
